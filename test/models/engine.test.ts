import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { createAgent, tool } from '../../src/index.ts';
import { strictServer, WIRES, withoutProviderVariables } from './harness.ts';

withoutProviderVariables();

const weather = tool({
  description: 'The weather in a city',
  inputSchema: z.object({ city: z.string() }),
  readOnly: true,
  execute: ({ city }) => `Sunny in ${city}`,
});

const LOOKUP = {
  reasoning: 'Two cities, so two calls.',
  text: 'Let me look.',
  calls: ['Oslo', 'Lima'].map((city) => ({ name: 'weather', input: { city } })),
};

/** Looks the weather up when asked, and answers once it has results. */
const forecaster = ({ messages }) =>
  messages.at(-1).role === 'tool' ? { reasoning: 'Done.', text: 'Both sunny.' } : LOOKUP;

function sessionOf(model, options = {}) {
  const retry = { attempts: 2, baseDelayMs: 1 };
  const agent = createAgent({ model, instructions: 'Be brief.', tools: { weather }, retry, ...options });
  onTestFinished(() => agent.close());
  return agent.session();
}

async function eventsOf(run) {
  const events = [];
  for await (const event of run) events.push(event);
  return events;
}

const ANSWERED = { status: 'done', reason: 'completed', text: 'Both sunny.' };

describe.each(WIRES)('an agent on the $wire wire', ({ wire, id, create }) => {
  const modelAt = (server, options = {}) => create(id, { baseURL: server.url, ...options });

  it('completes a tool round, with its reasoning replayed', async () => {
    const server = await strictServer(forecaster);
    expect(await sessionOf(modelAt(server)).send('Weather?').result).toMatchObject(ANSWERED);

    const [, step, ...results] = server.requests[1].decoded.messages;
    expect(step.content[0]).toEqual({ type: 'reasoning', text: LOOKUP.reasoning });
    expect(results.map(({ content }) => content[0].text)).toEqual(['Sunny in Oslo', 'Sunny in Lima']);
    expect(server.rejections).toEqual([]);
  });

  it.each(['close', 'drop', 'error', 'stall'])(
    'discards a stream that ends by %s, and tries again',
    async (type) => {
      const server = await strictServer(forecaster, { faults: [{ type }] });
      const options = { idleTimeoutMs: type === 'stall' ? 1000 : undefined };
      const run = sessionOf(modelAt(server, options), { retry: { attempts: 4, baseDelayMs: 1 } }).send(
        'Weather?',
      );

      expect((await eventsOf(run)).map((event) => event.type)).toContain('retry');
      expect(await run.result).toMatchObject(ANSWERED);
      expect(server.requests[1].body).toEqual(server.requests[0].body);
    },
  );

  it('waits as long as Retry-After asks', async () => {
    const server = await strictServer(forecaster, {
      faults: [{ type: 'status', status: 429, retryAfter: 20 }],
    });
    const session = sessionOf(modelAt(server));
    const run = session.send('Weather?');

    let retry;
    for await (const event of run) {
      if (event.type !== 'retry') continue;
      retry = event;
      await session.interrupt();
    }
    // The event tells what is left of the wait.
    expect(retry.delayMs).toBeGreaterThan(15_000);
    expect(retry.delayMs).toBeLessThanOrEqual(20_000);
    expect(server.requests).toHaveLength(1);
  });

  it.each(WIRES.filter((other) => other.wire !== wire))(
    'falls back to $wire in mid-round, and returns',
    async (other) => {
      const down = { type: 'status', status: 503 };
      const [first, second] = [
        await strictServer(forecaster, { faults: [undefined, down, down] }),
        await strictServer(forecaster),
      ];
      const fallback = other.create(other.id, { baseURL: second.url, apiKey: 'second-key' });
      const session = sessionOf(modelAt(first, { apiKey: 'first-key' }), { fallback });

      expect(await session.send('Weather?').result).toMatchObject(ANSWERED);
      expect(await session.send('And now?').result).toMatchObject(ANSWERED);
      expect(JSON.stringify(second.requests[0])).not.toMatch(/first-key|Two cities/);
      expect([...first.rejections, ...second.rejections]).toEqual([]);
    },
  );

  it('goes on after an interrupt at every point of a stream', async () => {
    const server = await strictServer(forecaster);

    for (let count = 0, events = Infinity; count < events; count++) {
      const { fetch, delivered } = stallingFetch(count);
      const session = sessionOf(modelAt(server, { fetch }));
      const run = session.send('Weather?');
      events = await delivered;
      await session.interrupt();

      expect((await run.result).status).toBe('interrupted');
      expect(await session.send('Go on').result).toMatchObject(ANSWERED);
    }
    expect(server.rejections).toEqual([]);
  });

  it('does not run a call that the limit cut, and sends a valid history after it', async () => {
    const cut = { calls: [{ name: 'weather', arguments: '{"city":"Os' }], finish: 'length' };
    const server = await strictServer([cut, 'Sorry.']);
    await sessionOf(modelAt(server)).send('Weather?').result;

    expect(JSON.stringify(server.requests[1].body)).not.toContain('Sunny');
    expect(server.rejections).toEqual([]);
  });

  it('keeps going when a gateway gives every call one id', async () => {
    const calls = LOOKUP.calls.map((made) => ({ ...made, id: 'call_0' }));
    const server = await strictServer([{ calls }, { calls }, 'Both sunny.']);

    expect(await sessionOf(modelAt(server)).send('Weather?').result).toMatchObject(ANSWERED);
    expect(server.requests[2].decoded.messages.filter(({ role }) => role === 'tool')).toHaveLength(4);
  });

  it('is not refused when its instructions change under signed reasoning', async () => {
    const server = await strictServer(forecaster);
    let version = 0;
    const session = sessionOf(modelAt(server), { instructions: () => `Version ${version}` });

    for (; version < 2; version++) expect(await session.send('Weather?').result).toMatchObject(ANSWERED);
    expect(server.rejections).toEqual([]);
  });

  it('gets a structured answer from the provider', async () => {
    const server = await strictServer([LOOKUP, '{"sunny":true}']);
    const session = sessionOf(modelAt(server, { nativeOutput: true }), {
      output: z.object({ sunny: z.boolean() }),
    });

    expect(await session.send('Weather?').result).toMatchObject({ status: 'done', output: { sunny: true } });
    expect(server.requests[1].decoded.output).toMatchObject({ required: ['sunny'] });
  });
});

/** A `fetch` whose first response stalls after `count` events. Once they are read, `delivered` gives the total. */
function stallingFetch(count) {
  let announce;
  let first = true;
  const delivered = new Promise((resolve) => (announce = resolve));

  async function stalling(url, init) {
    const response = await fetch(url, init);
    if (!first) return response;
    first = false;

    const frames = (await response.text()).split(/(?<=\n\n)/);
    const source = {
      start: (controller) => controller.enqueue(Buffer.from(frames.slice(0, count).join(''))),
      pull: () => void setImmediate(() => announce(frames.length)),
    };
    return new Response(new ReadableStream(source));
  }
  return { fetch: stalling, delivered };
}
