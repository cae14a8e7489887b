import { mcp } from 'agentchart/mcp';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { deferred } from '../../src/core/awaitable.ts';
import { probe } from '../toolset-probe.ts';
import { httpServer, isRunning, stdioServer, until } from './servers.ts';

const UNKNOWN = { isError: true, outcomeUnknown: true };
const question = (message) => ({
  message,
  requestedSchema: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
});
const calls = (remote) => remote.log().filter((line) => line.startsWith('call'));

/** Starts a call that hangs, and waits until the server is in it. */
async function hanging(server, context = {}) {
  const started = deferred();
  const result = server.call('mcp__t__hang', {}, { ...context, progress: started.resolve });
  await started.promise;
  return { result };
}

function fakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
}

describe.each([
  ['stdio', stdioServer],
  ['HTTP', httpServer],
])('a call over %s', (_title, start) => {
  it('is cancelled on the server when it is aborted', async () => {
    const remote = await start();
    const server = probe(mcp(remote.options));
    const controller = new AbortController();
    const { result } = await hanging(server, { signal: controller.signal });

    controller.abort(new Error('Interrupted'));
    await expect(result).rejects.toThrow('Interrupted');
    await until(() => remote.log().includes('cancelled'));
    expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
  });

  it('has an unknown outcome after a timeout, and is not sent again', async () => {
    const remote = await start();
    const result = await probe(mcp({ ...remote.options, timeoutMs: 200 })).call('mcp__t__hang');

    expect(result).toMatchObject({ ...UNKNOWN, text: expect.stringContaining('timed out after 200 ms') });
    await until(() => remote.log().includes('cancelled'));
    expect(calls(remote)).toEqual(['call hang']);
  });

  it('is a plain error when the server answers with one, unless a gateway timed out', async () => {
    const server = probe(mcp((await start()).options));
    const result = await server.call('mcp__t__fail');

    expect(result).toMatchObject({ isError: true, text: expect.stringContaining('It went wrong') });
    expect(result.outcomeUnknown).toBeUndefined();
    expect(await server.call('mcp__t__fail', { code: -32001 })).toMatchObject(UNKNOWN);
  });

  it('carries a large result whole', async () => {
    const { text } = await probe(mcp((await start()).options)).call('mcp__t__big', { length: 6e6 });
    expect(text === 'é'.repeat(6e6)).toBe(true);
  });
});

describe('time limits', () => {
  it('start afresh with progress, up to the total', async () => {
    const server = probe(mcp({ ...stdioServer().options, timeoutMs: 1000, totalTimeoutMs: 5000 }));
    await server.load();
    fakeTimers();

    let ticks = 0;
    const progress = () => {
      ticks++;
      vi.advanceTimersByTime(900);
    };
    const result = await server.call('mcp__t__tick', {}, { progress });

    expect(result).toMatchObject({
      ...UNKNOWN,
      text: expect.stringContaining('did not finish within 5000 ms'),
    });
    expect(ticks).toBeGreaterThanOrEqual(6);
  });

  it('stand still while a person is asked', async () => {
    const server = probe(mcp(stdioServer().options));
    await server.load();
    fakeTimers();

    const ask = async () => vi.advanceTimersByTime(24 * 3600_000) && 'tomorrow';
    expect((await server.call('mcp__t__ask', question('When?'), { ask })).text).toContain('tomorrow');
  });
});

describe('a lost server', () => {
  it('killed during a call is started again for the next, and the call is not repeated', async () => {
    const remote = stdioServer();
    const server = probe(mcp(remote.options));
    const { result } = await hanging(server);

    process.kill(remote.pids()[0], 'SIGKILL');
    expect(await result).toMatchObject({ ...UNKNOWN, text: expect.stringContaining('ended with SIGKILL') });
    expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
    expect(calls(remote)).toEqual(['call hang', 'call echo']);
  });

  it('that is stuck in a call which was given up is replaced before the next', async () => {
    const remote = stdioServer();
    const server = probe(mcp(remote.options));
    const controller = new AbortController();
    const context = { signal: controller.signal, progress: () => controller.abort() };
    await expect(server.call('mcp__t__freeze', {}, context)).rejects.toThrow();

    expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
    expect(calls(remote)).toEqual(['call freeze', 'call echo']);
    await until(() => !isRunning(remote.pids()[0]));
  });

  it('that has forgotten the session serves each call once in a new one, and is listed again', async () => {
    const behaviour = { tools: ['echo'] };
    const remote = await httpServer(behaviour);
    const server = probe(mcp(remote.options));
    await server.load();

    remote.sessions.clear();
    behaviour.tools = ['echo', 'fresh'];
    const results = await Promise.all([1, 2, 3].map((n) => server.call('mcp__t__echo', { n })));

    expect(results.map(({ text }) => text)).toEqual([1, 2, 3].map((n) => `echo {"n":${n}}`));
    expect(calls(remote)).toHaveLength(3);
    expect(remote.sessions.size).toBe(1);
    expect(await server.names()).toContain('mcp__t__fresh');
  });

  it.each([
    ['cuts the socket', (remote) => remote.server.closeAllConnections()],
    ['ends the stream', (remote) => [...remote.sessions.values()][0].close()],
  ])('that %s leaves the outcome unknown without a wait for the timeout', async (_title, lose) => {
    const remote = await httpServer();
    const server = probe(mcp({ ...remote.options, timeoutMs: 600_000 }));
    const { result } = await hanging(server);

    await lose(remote);
    expect(await result).toMatchObject(UNKNOWN);
    expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
    expect(calls(remote)).toEqual(['call hang', 'call echo']);
  });

  it('that ends a stream is noticed in any letter case of its media type', async () => {
    let broken = false;
    const remote = await httpServer({}, async (request, response) => {
      if (!broken || request.method !== 'POST') return false;
      return Boolean(response.writeHead(200, { 'content-type': 'Text/Event-Stream' }).end());
    });
    const server = probe(mcp({ ...remote.options, timeoutMs: 20_000 }));
    await server.load();

    broken = true;
    expect((await server.call('mcp__t__echo')).text).toContain('the connection broke');
  });

  it.each([
    [502, true],
    [429, undefined],
  ])('that answers %i is not asked twice', async (status, outcomeUnknown) => {
    let failures;
    const remote = await httpServer({ json: true }, async (request, response) => {
      if (failures === undefined || request.method !== 'POST') return false;
      failures++;
      return Boolean(response.writeHead(status).end());
    });
    const server = probe(mcp(remote.options));
    await server.load();

    failures = 0;
    const result = await server.call('mcp__t__echo');
    expect([result.isError, result.outcomeUnknown, failures]).toEqual([true, outcomeUnknown, 1]);
  });

  it.each([
    ['stdio', stdioServer],
    ['an event stream', httpServer],
    ['a JSON response', () => httpServer({ json: true })],
  ])('that sends too long a message in %s is cut off, and serves the next call', async (_title, start) => {
    const remote = await start();
    const server = probe(mcp(remote.options));
    const result = await server.call('mcp__t__big', { length: 34e6 });

    expect(result).toMatchObject({ ...UNKNOWN, text: expect.stringContaining('a message of more than') });
    expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
    expect(calls(remote)).toEqual(['call big', 'call echo']);
  });
});

describe('a question from the server', () => {
  it('goes to its own call when several run over HTTP', async () => {
    const server = probe(mcp((await httpServer()).options));
    await hanging(server);

    const answers = await Promise.all(
      ['a', 'b'].map(async (who) => {
        const ask = async (text) => `${who} was asked ${/for (\w)/.exec(text)[1]}`;
        return (await server.call('mcp__t__ask', question(`for ${who}`), { ask, sessionId: who })).text;
      }),
    );
    expect(answers).toEqual([
      expect.stringContaining('a was asked a'),
      expect.stringContaining('b was asked b'),
    ]);
  });

  it('is refused when it could belong to another call, also one that another session gave up', async () => {
    const server = probe(mcp(stdioServer().options));
    const ask = vi.fn();
    const controller = new AbortController();
    const { result } = await hanging(server, { ask, sessionId: 'other', signal: controller.signal });
    const asking = async () => (await server.call('mcp__t__ask', question('Who?'), { ask })).text;

    expect(await asking()).toContain('cannot tell which call');
    controller.abort();
    await expect(result).rejects.toThrow();
    expect(await asking()).toContain('cannot tell which call');
    expect(ask).not.toHaveBeenCalled();
  });
});

describe('over HTTP', () => {
  it('the limit on a message holds for each event of a stream, not for their sum', async () => {
    const server = probe(mcp((await httpServer()).options));
    const result = await server.call('mcp__t__flood', { count: 36, message: 'x'.repeat(1e6) });
    expect(result.text).toBe('flooded');
  });

  it('an SSE server that never ends an event is cut off', async () => {
    const remote = await httpServer({}, async (_request, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`data: ${'x'.repeat(34e6)}`);
      return true;
    });
    const server = probe(mcp({ ...remote.options, transport: 'sse' }));

    expect(await server.names()).toEqual([]);
    expect(server.warnings).toEqual([expect.stringContaining('a message of more than')]);
  });

  it('every request has the headers, and closing ends the session', async () => {
    const keys = new Set();
    const remote = await httpServer({}, async (request) => !keys.add(request.headers['x-key']));
    const server = probe(mcp({ ...remote.options, headers: { 'X-Key': 'k1' } }));

    await server.call('mcp__t__echo');
    await server.toolset.close();
    expect([...keys]).toEqual(['k1']);
    expect(remote.sessions.size).toBe(0);
  });

  it('each call can have a session of its own, which ends with it', async () => {
    const remote = await httpServer();
    const server = probe(mcp({ ...remote.options, keepOpen: false }));

    await server.call('mcp__t__echo');
    await server.call('mcp__t__echo');
    await until(() => remote.sessions.size === 0);
    expect(remote.log()).toEqual(['start', 'list', 'start', 'call echo', 'start', 'call echo']);
  });
});
