import { memoryStore, ModelError, textOf } from 'agentchart';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import {
  approve,
  byStep,
  calls,
  crashedWhileRunning,
  deferred,
  never,
  read,
  results,
  setup,
  spy,
} from './support.ts';

const script = byStep(calls(['pay', { n: 1 }]));
const unasked = { approval: 'never' };

async function recovered(traits, options = {}, later = script) {
  const first = spy(traits, never);
  const store = await crashedWhileRunning(script, { pay: first });
  const pay = spy(traits);
  return { ...setup(later, { store, tools: { pay }, ...options }), first, pay, store };
}

describe('a call that started and has no result', () => {
  it.each([{ readOnly: true }, { ...unasked, idempotent: true }])(
    'runs again with the same key if it is %j',
    async (traits) => {
      const { session, first, pay } = await recovered(traits);
      expect((await session.resume().result).status).toBe('done');
      expect(pay.runs[0].context.idempotencyKey).toBe(first.runs[0].context.idempotencyKey);
    },
  );

  it.each([unasked, { readOnlyHint: true }])('parks as uncertain if it is %j', async (traits) => {
    const { session, pay } = await recovered(traits);
    const { pending } = await session.resume().result;
    expect(pending).toMatchObject([
      { kind: 'uncertain', headsUp: expect.stringContaining('still be running') },
    ]);
    await expect(session.answer('yes').result).rejects.toMatchObject({ code: 'invalid_answer' });
    expect((await session.send('yes').result).pending).toEqual(pending);
    expect(pay.runs).toEqual([]);
  });

  it.each([
    [{ type: 'approve' }, 1, ['success', 'ok']],
    [{ type: 'result', output: 'It went through.' }, 0, ['success', 'It went through.']],
    [{ type: 'deny' }, 0, ['error', expect.stringContaining('unknown')]],
  ])('is settled by %j', async (answer, runs, result) => {
    const { session, pay } = await recovered(unasked);
    const [{ id }] = (await session.resume().result).pending;
    await session.resume({ [id]: answer }).result;
    expect([pay.runs.length, results(await session.messages())]).toEqual([runs, [result]]);
  });

  it.each(['dont_ask', 'bypass'])(
    'is reported to the model in %s mode, which may not repeat it',
    async (mode) => {
      const again = byStep(calls('pay'), calls(['pay', { n: 1 }], ['pay', { n: 2 }]));
      const { session, pay } = await recovered(unasked, { permissions: { mode } }, again);
      await session.resume().result;
      expect(results(await session.messages()).map(([status]) => status)).toEqual([
        'error',
        'denied',
        'success',
      ]);
      expect(pay.runs.map(({ input }) => input.n)).toEqual([2]);
    },
  );

  it('stops being retried when it kills the process every time', async () => {
    const pay = spy({ readOnly: true }, never);
    const store = await crashedWhileRunning(script, { pay });
    let outcome;
    do {
      const { session, agent } = setup(script, { store, tools: { pay } });
      ({ outcome } = await read(session.resume(), ({ state }) => state === 'running' && agent.close()));
    } while (outcome.status === 'failed' && pay.runs.length < 10);
    expect([outcome.status, pay.runs.length]).toEqual(['done', 3]);
  });

  it('is uncertain, not a question, if it was asking when the process died', async () => {
    const store = memoryStore();
    const tools = { pay: spy(unasked, (_input, { ask }) => ask('Sure?')) };
    const { session, agent } = setup(script, { store, tools });
    await read(session.send('Go'), ({ type }) => type === 'input_required' && agent.close());
    expect((await setup(script, { store, tools }).session.resume().result).pending).toMatchObject([
      { kind: 'uncertain' },
    ]);
  });
});

describe('recovery', () => {
  it('retries a model call, and keeps queued and steering messages', async () => {
    const store = memoryStore();
    const { session, agent } = setup([{ text: 'Lost', hang: true }], { store });
    await read(session.send('One'), async ({ type }) => {
      if (type !== 'token') return;
      await Promise.all([session.send('Two').accepted, session.steer('Briefly.')]);
      await agent.close();
    });

    const next = setup(['First.', 'Second.'], { store });
    await next.agent.advance('s');
    const texts = (await next.session.messages()).map(({ content }) => textOf(content));
    expect(texts).toEqual(['One', 'Briefly.', 'First.', 'Two', 'Second.']);
  });

  it('keeps the deadline of a backoff', async () => {
    vi.useFakeTimers();
    try {
      const store = memoryStore();
      const { session, agent } = setup(
        [{ error: new ModelError('rate_limit', 'Wait', { retryAfterMs: 10_000 }) }],
        { store },
      );
      await read(session.send('Go'), ({ type }) => type === 'retry' && agent.close());
      await vi.advanceTimersByTimeAsync(6000);

      const next = setup(['Done.'], { store });
      const run = next.session.resume();
      await vi.advanceTimersByTimeAsync(3900);
      expect(next.model.requests).toHaveLength(0);
      await vi.advanceTimersByTimeAsync(200);
      expect((await read(run)).of('model_call_start')).toMatchObject([{ attempt: 2 }]);
    } finally {
      vi.useRealTimers();
    }
  });

  it.each([
    ['removed', {}, 'no tool named'],
    ['changed', { pay: spy({ inputSchema: z.object({ amount: z.int() }) }) }, 'Invalid input'],
  ])('gives an error result to a pending call whose tool was %s', async (_name, tools, text) => {
    const store = memoryStore();
    const { pending } = await setup(script, { store, tools: { pay: spy() } }).session.send('Go').result;
    const { session } = setup(script, { store, tools });
    await session.resume(approve(...pending)).result;
    expect(results(await session.messages())).toEqual([['error', expect.stringContaining(text)]]);
  });

  it('only reports a session that is at rest, and refuses one that does not exist', async () => {
    const { session, agent } = setup(script, { tools: { pay: spy() } });
    const outcome = await session.send('Go').result;
    expect(await session.resume().result).toEqual(outcome);
    await expect(agent.session('other').resume().result).rejects.toMatchObject({ code: 'not_found' });
  });

  it('orders events across a restart', async () => {
    const store = memoryStore();
    const { session, agent } = setup([{ text: 'One two', hang: true }], { store });
    const before = await read(session.send('Go'), ({ content }) => content === 'two' && agent.close());
    const after = await read(setup(['Done.'], { store }).session.resume());
    expect(after.events[0].seq).toBeGreaterThan(before.events.at(-1).seq);
  });
});

describe('closing with drain', () => {
  it('lets a running tool finish, and hands the rest over', async () => {
    const store = memoryStore();
    const release = deferred();
    const pay = spy(unasked, () => release.promise);
    const two = byStep(calls('pay', 'pay'));
    const { session, agent } = setup(two, { store, tools: { pay } });
    const run = session.send('Go');
    await vi.waitUntil(() => pay.runs.length);

    const closing = agent.close({ drain: true });
    release.resolve('paid');
    await closing;
    expect([(await run.result).error.code, pay.runs.length]).toEqual(['closed', 1]);
    await expect(session.send('More').result).rejects.toMatchObject({ code: 'closed' });

    expect((await setup(two, { store, tools: { pay } }).session.resume().result).status).toBe('done');
    expect(pay.runs).toHaveLength(2);
  });
});

describe('following a session', () => {
  it('replays from a position and goes on live, with nothing missed or doubled', async () => {
    const store = memoryStore();
    const { session } = setup(['One.', 'Two.', 'Three.'], { store });
    await session.send('1').result;
    const { position } = await session.summary();
    await session.send('2').result;

    const seen = [];
    for await (const event of setup([], { store }).session.events({ after: position })) {
      if (event.durable) seen.push(event);
      if (event.type !== 'reply_end') continue;
      if (event.outcome.text === 'Three.') break;
      session.send('3');
    }
    expect(seen).toEqual(await session.history({ after: position }));
  });

  it('costs a reader that falls far behind only live events', async () => {
    const { session } = setup(['word '.repeat(12_000)]);
    const events = session.events({ after: 0 })[Symbol.asyncIterator]();
    await session.send('Go').result;

    const types = [];
    while (types.at(-1) !== 'reply_end') types.push((await events.next()).value.type);
    await events.return();
    expect(types).toEqual((await session.history()).map(({ type }) => type));
  });
});
