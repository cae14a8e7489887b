import { once } from 'node:events';
import { get } from 'node:http';
import { resolve } from 'node:path';
import { build } from 'vite';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createActor, createMachine, toPromise } from 'xstate';
import { startInspector } from 'agentchart/inspect';
import { noChromium, useChromium } from '../browser/chromium.ts';
import { SECRET, secretive } from './secrets.ts';

const until = (check) => vi.waitFor(check, { timeout: 30_000 });

async function relay(options) {
  const inspector = await startInspector(options);
  onTestFinished(() => inspector.close());
  const { origin, hash } = new URL(inspector.url);
  const headers = { authorization: `Bearer ${hash.replace('#token=', '')}` };

  /** Closes the relay, and returns all that a page opened just before would get. */
  async function drain() {
    await new Promise((done) => setTimeout(done, 1)); // After the library's own timers.
    const response = await fetch(`${origin}/events`, { headers });
    const [text] = await Promise.all([response.text(), inspector.close()]);
    return Array.from(text.matchAll(/^data: (.*)$/gm), ([, data]) => JSON.parse(data));
  }
  return { ...inspector, origin, headers, drain };
}

test('the relay refuses a missing token, another origin and another host', async () => {
  const { origin, headers } = await relay();
  async function status(given) {
    const [response] = await once(get(`${origin}/events`, { headers: given }), 'response');
    response.destroy();
    return response.statusCode;
  }

  expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await status({})).toBe(401);
  expect(await status({ ...headers, origin: 'https://other.example' })).toBe(403);
  expect(await status({ ...headers, host: 'other.example' })).toBe(403);
  expect(await status(headers)).toBe(200);
  await expect(startInspector({ prot: 1 })).rejects.toThrow('prot');
});

test('a page that opens late gets a bounded backlog, with the chart of each actor in it', async () => {
  const { inspect, drain } = await relay({ backlog: 100 });
  const lasting = createActor(createMachine({ id: 'lasting' }), { inspect }).start();
  const agent = secretive({ inspect });
  for (let run = 0; run < 20; run++) await agent.session().send('delegate').result;
  lasting.send({ type: 'ping' });

  const events = await drain();
  const introduced = events.filter(({ type }) => type === '@xstate.actor').map(({ sessionId }) => sessionId);
  expect(events.length).toBeLessThan(120);
  expect(introduced).toContain(lasting.sessionId);
  expect(events.filter(({ sessionId }) => !introduced.includes(sessionId))).toEqual([]);
});

test('by default the content of an embedded actor is not relayed', async () => {
  const { inspect, drain } = await relay();
  const actor = createActor(secretive().task, { input: { message: SECRET }, inspect });
  await toPromise(actor.start());

  const relayed = JSON.stringify(await drain());
  expect(relayed).toContain('reasoning');
  expect(relayed).not.toContain(SECRET);
});

test('content is relayed when redaction is turned off, and a cycle does no harm', async () => {
  const { inspect, drain } = await relay({ redact: false });
  const actor = createActor(createMachine({}), { inspect }).start();
  const cyclic = { type: 'loop', self: {} };
  actor.send(Object.assign(cyclic, { self: cyclic }));
  actor.send({ type: 'say', text: SECRET });
  expect((await drain()).map(({ event }) => event)).toContainEqual({ type: 'say', text: SECRET });
});

/** Bundles a module for the browser. */
async function bundle(code) {
  const entry = resolve('test/inspect/virtual.js');
  const { output } = await build({
    configFile: false,
    logLevel: 'error',
    plugins: [
      {
        name: 'entry',
        resolveId: (id) => (id === entry ? id : null),
        load: (id) => (id === entry ? code : null),
      },
    ],
    build: { write: false, modulePreload: false, rolldownOptions: { input: entry } },
  });
  return output[0].code;
}

describe.skipIf(noChromium)("with the library's own receiver (needs chromium on PATH)", () => {
  const open = useChromium();

  /** Opens a page in a browser where the receiver stands in for Stately's page, and no request leaves the machine. */
  async function openWithReceiver(url) {
    const script = await bundle(`
      import { createBrowserReceiver } from '@statelyai/inspect';
      window.received = [];
      createBrowserReceiver().subscribe((event) => received.push(event));
    `);
    const { page, problems } = await open(new URL('/absent', url).href, {
      proxy: { server: new URL(url).origin, bypass: '127.0.0.1' },
    });
    await page.context().route('https://stately.ai/**', (route) =>
      route.request().url().endsWith('.js')
        ? route.fulfill({ contentType: 'text/javascript', body: script })
        : route.fulfill({
            contentType: 'text/html',
            body: '<script type="module" src="/receiver.js"></script>',
          }),
    );
    problems.length = 0;
    await page.goto(url);

    const frame = () => page.frame({ url: 'https://stately.ai/inspect' });
    const states = async () => (await frame().evaluate('received')).map(({ snapshot }) => snapshot?.value);
    return { page, problems, frame, states };
  }

  test('the page passes on earlier and live runs, with tool-call and worker actors', async () => {
    const { url, inspect, close } = await relay();
    const session = secretive({ inspect }).session();
    await session.send(`delegate ${SECRET}`).result;

    const { page, problems, frame, states } = await openWithReceiver(url);
    await until(async () => expect(await states()).toContain('done'));
    await session.send(`pay ${SECRET}`).result;
    await until(async () => expect(await states()).toContain('asking'));

    const received = await frame().evaluate('received');
    const actors = received.filter(({ type }) => type === '@xstate.actor');
    const lineOf = (actor) =>
      actor
        ? [
            ...lineOf(actors.find(({ sessionId }) => sessionId === actor.parentId)),
            JSON.parse(actor.definition).id,
          ]
        : [];
    expect(actors.map(lineOf)).toContainEqual(['agent', 'tool-call', 'agent', 'tool-call']);
    expect(new Set(actors.map(({ sessionId }) => sessionId)).size).toBe(actors.length);
    expect(JSON.stringify(received)).not.toContain(SECRET);
    expect(await frame().evaluate('document.referrer + location.hash')).toBe('');
    expect(problems).toEqual([]);

    await close();
    await page.getByText('Your program has stopped').waitFor();
    expect(await states()).toContain('asking');
  });

  test('the page says when its token is wrong', async () => {
    const { page, states } = await openWithReceiver(`${(await relay()).origin}/#token=wrong`);
    await page.getByText('Refused').waitFor();
    expect(await states()).toEqual([]);
  });

  test("the wrapper works in a browser, around the library's own inspector", async () => {
    const script = await bundle(`
      import { createBrowserInspector } from '@statelyai/inspect';
      import { createActor } from 'xstate';
      import { createAgent } from '../../src/index.ts';
      import { redacted } from '../../src/inspect/index.ts';
      import { scriptedModel } from '../../src/testing/scripted-model.ts';

      const { inspect } = createBrowserInspector({ iframe: document.querySelector('iframe') });
      const { machine } = createAgent({ model: scriptedModel(['${SECRET}']) });
      const actor = createActor(machine, { inspect: redacted(inspect) }).start();
      addEventListener('message', () => actor.send({ type: 'send', message: '${SECRET}' }), { once: true });
    `);
    const { origin } = await relay();
    const { page, frame, states } = await openWithReceiver(`${origin}/absent`);
    await page.route(`${origin}/app*`, (route) =>
      route.request().url().endsWith('.js')
        ? route.fulfill({ contentType: 'text/javascript', body: script })
        : route.fulfill({
            contentType: 'text/html',
            body: '<iframe></iframe><script type="module" src="app.js"></script>',
          }),
    );
    await page.goto(`${origin}/app`);

    await until(async () => expect(await states()).toContain('done'));
    expect(JSON.stringify(await frame().evaluate('received'))).not.toContain(SECRET);
  });
});
