import { execFile, spawnSync } from 'node:child_process';
import { getEventListeners, once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openaiCompatible } from '../../src/models/openai.ts';
import {
  ask,
  chunk,
  failureOf,
  fakeFetch,
  HELLO,
  rawServer,
  sse,
  user,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const hello = (response) => response.end(sse(HELLO.chat));
const redirectTo = (status, location) => (response) => response.writeHead(status, { location }).end();
const closed = (socket) => socket.destroyed || once(socket, 'close');
const said = async (model) => (await ask(model)).streamed.text;

it("responses that end together all arrive, also under a test's fake timers", async () => {
  const model = openaiCompatible('m', { baseURL: (await rawServer(hello)).url });
  await said(model);
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());

  expect(await Promise.all([said(model), said(model), said(model)])).toEqual(['Hello', 'Hello', 'Hello']);
});

describe.each([
  ['node:http', {}],
  ['fetch', { fetch }],
])('over %s', (_name, options) => {
  const modelAt = ({ url }, more = {}) =>
    openaiCompatible('m', { baseURL: url, apiKey: 'key', ...options, ...more });

  it('an abort in mid-stream rejects, closes the socket and reports nothing more', async () => {
    const server = await rawServer((response) =>
      response.write(sse([chunk({ content: 'a' }), chunk({ content: 'b' })])),
    );
    const controller = new AbortController();
    const onText = vi.fn(() => controller.abort('stop'));

    expect(await failureOf(modelAt(server), {}, { signal: controller.signal, onText })).toBe('stop');
    await closed(server.requests[0].socket);
    expect(onText).toHaveBeenCalledOnce();
  });

  it('an abort before the headers closes the socket, and one beforehand sends nothing', async () => {
    const controller = new AbortController();
    const server = await rawServer(() => controller.abort('stop'));

    expect(await failureOf(modelAt(server), {}, controller)).toBe('stop');
    await closed(server.requests[0].socket);
    expect(await failureOf(modelAt(server), {}, controller)).toBe('stop');
    expect(server.requests).toHaveLength(1);
  });

  it('a server that never answers times out', async () => {
    const error = await failureOf(modelAt(await rawServer(() => {}), { idleTimeoutMs: 40 }));
    expect(error.code).toBe('stream_failed');
  });

  it('a server that stays open after its last event is not waited for', async () => {
    const server = await rawServer((response) => response.write(sse(HELLO.chat)));
    expect(await said(modelAt(server))).toBe('Hello');
    await closed(server.requests[0].socket);
  });

  it.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('%s is decoded', async (encoding, compress) => {
    const headers = { 'content-encoding': encoding };
    const server = await rawServer((response) =>
      response.writeHead(200, headers).end(compress(sse(HELLO.chat))),
    );
    expect(await said(modelAt(server))).toBe('Hello');
  });

  it('a redirect within the origin keeps the body and the key', async () => {
    const server = await rawServer((response, { url }) =>
      (url === '/moved' ? hello : redirectTo(308, '/moved'))(response),
    );
    await ask(modelAt(server), { messages: [user('né 🙂')] });

    const [first, second] = server.requests;
    expect(second).toMatchObject({
      method: 'POST',
      body: first.body,
      headers: { authorization: 'Bearer key' },
    });
    expect(JSON.parse(second.body).messages[0].content).toBe('né 🙂');
  });

  it('a redirect to another origin drops the key, and a 303 the body', async () => {
    const other = await rawServer(hello);
    await ask(modelAt(await rawServer(redirectTo(303, other.url))));

    expect(other.requests[0]).toMatchObject({
      method: 'GET',
      body: '',
      headers: { host: `127.0.0.1:${other.port}` },
    });
    expect(other.requests[0].headers).not.toHaveProperty('authorization');
  });

  it.each(['/again', 'ftp://127.0.0.1/'])('a redirect to %s that leads nowhere fails', async (location) => {
    const error = await failureOf(modelAt(await rawServer(redirectTo(307, location))));
    expect(error).toMatchObject({ name: 'ModelError', message: expect.stringContaining('Could not reach') });
  });
});

describe('the built-in transport', () => {
  const modelAt = (url, more = {}) => openaiCompatible('m', { baseURL: url, ...more });

  it('shares one socket between requests and models, and leaves no listener on the signal', async () => {
    const server = await rawServer(hello);
    const { signal } = new AbortController();
    for (let step = 0; step < 3; step++) await ask(modelAt(server.url), {}, { signal });

    expect(new Set(server.requests.map(({ socket }) => socket)).size).toBe(1);
    expect(server.requests[0].headers).not.toHaveProperty('sec-fetch-mode');
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  it('opens a new socket when the server has closed the one it offered to keep', async () => {
    const server = await rawServer(hello);
    const model = modelAt(server.url);
    await ask(model);
    server.requests[0].socket.destroy();

    expect(await said(model)).toBe('Hello');
    expect(server.requests).toHaveLength(2);
  });

  it('does not send again a request that was aborted on a reused socket', async () => {
    const controller = new AbortController();
    const server = await rawServer((response) =>
      server.requests.length === 2 ? controller.abort() : hello(response),
    );
    const model = modelAt(server.url);
    await ask(model);
    await failureOf(model, {}, controller);
    await closed(server.requests[1].socket);
    await ask(model, { messages: [user('Last')] });

    expect(server.requests.map(({ body }) => body.includes('Last'))).toEqual([false, false, true]);
  });

  it('keeps custom headers from another origin too', async () => {
    const other = await rawServer(hello);
    const { url } = await rawServer(redirectTo(307, other.url));
    await ask(modelAt(url, { headers: { 'X-Gateway': 'hunter2' } }));

    expect(JSON.stringify(other.requests[0].headers)).not.toContain('hunter2');
  });

  it.each([undefined, 'chatcmpl-1'])(
    'lets a slow stream outlast the idle limit while it makes progress (id: %s)',
    async (id) => {
      // With an id, deltas are skimmed instead of parsed.
      const dot = sse([{ id, ...chunk({ content: '.' }) }]);
      const responses = [];
      const server = await rawServer((response) => {
        responses.push(response);
        response.write(dot);
      });
      vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
      onTestFinished(() => vi.useRealTimers());

      let pieces = 0;
      function onText() {
        setImmediate(() => {
          vi.advanceTimersByTime(900);
          if (++pieces < 5) responses[0].write(dot);
          else responses[0].end(sse([chunk({}, 'stop')]));
        });
      }
      const { streamed } = await ask(modelAt(server.url, { idleTimeoutMs: 1000 }), {}, { onText });

      expect(streamed.text).toBe('.....');
    },
  );

  it('gives up on a connection that takes 10 s, and not on a response that does', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());

    const silent = createTcpServer((socket) => socket.once('data', () => vi.advanceTimersByTime(10_000)));
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void silent.close());
    expect(await failureOf(modelAt(`https://127.0.0.1:${silent.address().port}`))).toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('no connection in 10 s'),
    });

    const slow = await rawServer((response) => {
      vi.advanceTimersByTime(10_000);
      hello(response);
    });
    expect(await said(modelAt(slow.url))).toBe('Hello');
  });

  it('gives way to a fetch that has been replaced', async () => {
    const server = await rawServer(hello);
    vi.stubGlobal('fetch', fakeFetch(HELLO.chat));
    await ask(modelAt(server.url));

    expect([fetch.sent.length, server.requests.length]).toEqual([1, 0]);
  });

  it.each([
    ['a proxy agent', (Agent) => new (class ProxyAgent extends Agent {})()],
    ['TLS settings', (Agent) => new Agent({ connect: { minVersion: 'TLSv1.3' } })],
  ])('gives way to fetch under a dispatcher with %s', async (_what, dispatcherFrom) => {
    const server = await rawServer(hello);
    await ask(modelAt(server.url));

    const key = Symbol.for('undici.globalDispatcher.1');
    const stock = globalThis[key];
    globalThis[key] = dispatcherFrom(stock.constructor);
    onTestFinished(() => void (globalThis[key] = stock));
    await ask(modelAt(server.url));

    expect(server.requests.map(({ headers }) => 'sec-fetch-mode' in headers)).toEqual([false, true]);
  });

  it.skipIf(spawnSync('openssl', ['version']).error)(
    'checks certificates as Node does (needs openssl)',
    async () => {
      const folder = mkdtempSync(join(tmpdir(), 'agentchart-tls-'));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
      const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
      spawnSync('openssl', [
        'req',
        '-x509',
        '-newkey',
        'rsa:2048',
        '-nodes',
        '-keyout',
        key,
        '-out',
        cert,
        ...subject,
      ]);

      const { port } = await rawServer(
        hello,
        createServer({ key: readFileSync(key), cert: readFileSync(cert) }),
      );
      const url = `https://127.0.0.1:${port}/v1`;
      expect(await failureOf(modelAt(url))).toMatchObject({
        retryable: false,
        message: expect.stringContaining('certificate'),
      });

      // The child also shows that an idle socket does not keep a process alive.
      const env = { ...process.env, NODE_EXTRA_CA_CERTS: cert };
      const child = ['--import', 'tsx', 'test/models/fixtures/say-hello.ts', url];
      expect((await promisify(execFile)(process.execPath, child, { env })).stdout).toBe('Hello');
    },
  );
});
