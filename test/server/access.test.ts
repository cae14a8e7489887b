import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { request as httpRequest } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { Hono } from 'hono';
import { describe, expect, onTestFinished, test } from 'vitest';
import { memoryStore } from 'agentchart';
import { createHandler, serve } from 'agentchart/server';
import { STUDIO_FOLDER } from '../../src/server/studio.ts';
import { approving, clientOf, park, refusal, shop, start } from './harness.ts';

/** A request with a path and a Host header that fetch would change. */
async function verbatim({ url, token }, path, headers = {}) {
  const request = httpRequest(url, { path, headers: { authorization: `Bearer ${token}`, ...headers } }).end();
  const [response] = await once(request, 'response');
  return { status: response.statusCode, text: await text(response) };
}

/** Every operation of the API with a body that is valid, aimed at one session or each at its own. */
async function operations(api, sessionId?) {
  const bodies = (id) => ({
    send: { message: 'hi' },
    steer: { text: 'hi' },
    answer: { answers: {} },
    createSession: { id },
    runAgUi: { threadId: id, runId: 'r', messages: [] },
  });
  const { paths } = (await api.get('/openapi.json')).body;
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { operationId: name }]) => {
      const id = sessionId ?? name;
      const route = path.slice('/api'.length).replace('{id}', id);
      return { name, id, request: [method.toUpperCase(), route, bodies(id)[name]] };
    }),
  );
}

describe('by default', () => {
  test('the server is on loopback, with a token of its own in the fragment of the studio address', async () => {
    const [{ server }, other] = [await start(), await start()];
    expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(server.token).toMatch(/^[\w-]{43}$/);
    expect(server.token).not.toBe(other.server.token);
    expect(server.studioUrl).toBe(`${server.url}/#token=${server.token}`);
  });

  test('every route refuses a wrong token and another origin', async () => {
    const { api, server, agent } = await start();
    const all = await operations(api, 's');
    expect(all.length).toBeGreaterThan(14);

    for (const { request } of [...all, { request: ['GET', '/openapi.json', undefined] }]) {
      for (const authorization of ['', 'Bearer ', `Bearer ${server.token}x`, server.token]) {
        expect((await api.raw(...request, { authorization })).status).toBe(401);
      }
      for (const origin of ['https://other.example', 'null', 'http://127.0.0.1:1']) {
        expect((await api.raw(...request, { origin })).status).toBe(403);
      }
    }
    expect(await agent.sessions()).toEqual([]);
    expect((await api.get('/sessions', { origin: server.url })).status).toBe(200);
  });

  test('only loopback names are answered, unless more are allowed', async () => {
    const { server } = await start({ allowedHosts: ['Agents.Example'] });
    const status = async (host, path = '/api/sessions') => (await verbatim(server, path, { host })).status;

    for (const host of ['localhost:80', 'LOCALHOST', '[::1]:1', 'agents.example:443'])
      expect(await status(host)).toBe(200);
    for (const host of ['other.example', 'localhost.other.example']) expect(await status(host)).toBe(403);
    expect(await status('other.example', '/')).toBe(403);
  });

  test('the cause of a failure goes to the log and not to the client', async () => {
    const warnings = [];
    const store = { ...memoryStore(), list: () => Promise.reject(new Error('password is hunter2')) };
    const { api } = await start(
      { recoverMs: false, onWarning: (message) => warnings.push(message) },
      { store },
    );

    const reply = await api.get('/sessions');
    expect(reply).toEqual(refusal(500, 'internal'));
    expect(JSON.stringify(reply)).not.toContain('hunter2');
    expect(warnings).toEqual([expect.stringContaining('hunter2')]);
  });
});

test('an allowed origin gets CORS headers, on a refusal too', async () => {
  const origin = 'https://app.example';
  const { api } = await start({ allowedOrigins: [`${origin}/`] });
  const asking = {
    'access-control-request-method': 'POST',
    'access-control-request-headers': 'authorization',
  };

  const preflight = await api.raw('OPTIONS', '/sessions', undefined, {
    ...asking,
    origin,
    authorization: '',
  });
  expect([preflight.status, preflight.headers.get('access-control-allow-headers')]).toEqual([
    204,
    'authorization',
  ]);
  for (const path of ['/sessions', '/sessions/none']) {
    const { headers } = await api.raw('GET', path, undefined, { origin });
    expect(headers.get('access-control-allow-origin')).toBe(origin);
  }
});

test('a body past the limit is refused, whether or not it states its length', async () => {
  const { api, server } = await start({ maxBodyBytes: 1000 });
  const body = JSON.stringify({ message: 'x'.repeat(1000) });
  expect(await api.post('/sessions', body)).toEqual(refusal(413, 'too_large'));

  const headers = { authorization: `Bearer ${server.token}` };
  const init = { method: 'POST', headers, body: new Blob([body]).stream(), duplex: 'half' };
  expect((await fetch(`${server.url}/api/sessions`, init)).status).toBe(413);
  expect((await api.post('/sessions', { message: 'x'.repeat(900) })).status).toBe(201);
});

test('a body that is not UTF-8 is refused, not mended', async () => {
  const { server, agent } = await start();
  const headers = { authorization: `Bearer ${server.token}` };
  const body = Buffer.from('{"message":"café"}', 'latin1');
  const response = await fetch(`${server.url}/api/sessions`, { method: 'POST', headers, body });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('utf-8')]);
  expect(await agent.sessions()).toEqual([]);
});

describe('with users', () => {
  const [ann, bob] = [{ 'x-user': 'ann' }, { 'x-user': 'bob' }];

  async function startWithOwners(options = {}) {
    const owners = new Map();
    const started = await start({
      authenticate: (request) => request.headers.get('x-user'),
      authorize({ user, sessionId, action }) {
        if (action === 'create') owners.set(sessionId, user);
        return owners.get(sessionId) === user;
      },
      ...options,
    });
    return { ...started, owners };
  }

  test("one cannot see, drive or take over another's session", async () => {
    const { api, owners } = await startWithOwners();
    await park(api, 'private', ann);
    await park(api, 'mine', bob);
    expect(await api.get('/sessions')).toEqual(refusal(401, 'unauthorized'));

    for (const { name, request } of await operations({ get: (path) => api.get(path, bob) }, 'private')) {
      const response = await api.raw(...request, bob);
      const listed = name.startsWith('list');
      expect([name, response.status]).toEqual([name, listed ? 200 : 403]);
      expect((await response.text()).includes('"private"')).toBe(false);
    }
    expect(owners.get('private')).toBe('ann');
    expect((await api.get('/pending', bob)).body.pending).toMatchObject([{ sessionId: 'mine' }]);
    expect(await api.post('/sessions/mine/fork', { id: 'private' }, bob)).toEqual(refusal(403, 'forbidden'));
    expect(await api.get('/sessions/absent', bob)).toEqual(refusal(403, 'forbidden'));
  });

  test("a page is filled from behind other users' sessions", async () => {
    const { api, agent } = await startWithOwners();
    await api.post('/sessions', { id: 'a' }, bob);
    for (let index = 0; index < 250; index++) await agent.session(`other-${index}`).observe('note');
    expect((await api.get('/sessions?limit=1', bob)).body).toEqual({
      sessions: [expect.objectContaining({ id: 'a' })],
    });
  });

  test('equal idempotency keys do not collide', async () => {
    const { api } = await startWithOwners();
    const create = async (user) =>
      (await api.post('/sessions', {}, { ...user, 'idempotency-key': '1' })).body.id;
    expect(new Set([await create(ann), await create(bob), await create(ann)]).size).toBe(2);
  });

  test.each([
    ['create', ['forkSession']],
    ['read', ['getSession', 'getMessages', 'getHistory', 'streamEvents', 'forkSession', 'runAgUi']],
    ['write', ['createSession', 'send', 'steer', 'resume', 'interrupt', 'runAgUi']],
    ['answer', ['answer']],
    ['fork', ['forkSession']],
    ['delete', ['deleteSession']],
  ])('withholding %s refuses just %j', async (withheld, expected) => {
    const { api, agent } = await start({ authorize: ({ action }) => action !== withheld });
    const refused = [];
    for (const { name, id, request } of await operations(api)) {
      await agent.session(id).send('hi').result;
      const response = await api.raw(...request);
      await response.body.cancel();
      if (response.status === 403) refused.push(name);
    }
    expect(new Set(refused)).toEqual(new Set(expected));
  });

  test('one who may not read gets no outcome by waiting, and no stream from a new thread', async () => {
    const { api, model } = await start({ authorize: ({ action }) => action !== 'read' });
    const messages = [{ id: 'm', role: 'user', content: 'hi' }];
    expect((await api.post('/sessions/a/messages?wait=true', { message: 'hi' })).status).toBe(403);
    expect((await api.raw('POST', '/ag-ui', { threadId: 'b', runId: 'r', messages })).status).toBe(403);
    expect(model.requests).toEqual([]);
  });

  test('answering can be kept from one who may write', async () => {
    const { api, refunds } = await startWithOwners({ authorize: ({ action }) => action !== 'answer' });
    const request = await park(api, 's', ann);
    const resume = [{ interruptId: request.id, status: 'resolved', payload: { approved: true } }];

    expect((await api.post('/sessions/s/answers', approving(request), ann)).status).toBe(403);
    expect((await api.post('/ag-ui', { threadId: 's', runId: 'r', messages: [], resume }, ann)).status).toBe(
      403,
    );
    expect(refunds).toEqual([]);
  });

  test('a stream ends when its reader loses access', async () => {
    const { api, owners } = await startWithOwners({ keepAliveMs: 10 });
    await park(api, 's', ann);
    const feed = await api.stream('/sessions/s/events', ann);
    expect(feed.response.status).toBe(200);
    owners.set('s', 'bob');
    await feed.ended;
  });
});

describe('a handler', () => {
  test('works under a prefix, whether the app strips it or not', async () => {
    const { agent } = shop();
    const stripping = new Hono().mount('/a/b', createHandler(agent, { token: 't' }));

    for (const send of [stripping.fetch, createHandler(agent, { token: 't', basePath: '/a/b/' })]) {
      const api = clientOf({ url: 'http://localhost/a/b', token: 't' }, send);
      expect((await api.post('/sessions?wait=true', { message: 'hi' })).body.outcome.text).toBe(
        'You said hi',
      );
      expect(await api.get('/sessions', { authorization: '' })).toEqual(refusal(401, 'unauthorized'));
      expect(await api.get('/nothing')).toEqual(refusal(404, 'not_found'));
    }
  });

  test.each([
    [undefined, 'needs `token`'],
    [{ token: '' }, 'token'],
    [{ token: 't', authorise: () => true }, 'authorise'],
    [{ token: 't', allowedHosts: ['https://a.example'] }, 'host name'],
    [{ token: 't', allowedOrigins: ['a.example'] }, 'origin'],
  ])('is refused with the options %j', (options, cause) => {
    expect(() => createHandler(shop().agent, options)).toThrow(cause);
  });
});

test('a port that is taken is a clear error', async () => {
  const { server, agent } = await start();
  await expect(serve(agent, { port: Number(new URL(server.url).port) })).rejects.toMatchObject({
    code: 'invalid_config',
    message: expect.stringContaining('EADDRINUSE'),
  });
});

test('the studio is served under a strict policy once it is built, and nothing beside it', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'agentchart-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const { server } = await start({ studio: join(folder, 'page') });
  expect(await verbatim(server, '/')).toEqual({ status: 503, text: expect.stringContaining('not built') });

  await mkdir(join(folder, 'page/assets'), { recursive: true });
  for (const file of ['page/index.html', 'page/assets/a.js', 'beside.txt'])
    await writeFile(join(folder, file), file);
  const page = await fetch(server.url);
  expect(await page.text()).toBe('page/index.html');
  expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect((await fetch(`${server.url}/assets/a.js`)).headers.get('content-type')).toContain('javascript');

  for (const path of ['/../beside.txt', '/..%2Fbeside.txt'])
    expect((await verbatim(server, path)).status).toBe(404);
  expect(STUDIO_FOLDER).toBe(resolve('dist/studio'));
});
