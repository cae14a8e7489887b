import { memoryStore } from 'agentchart';
import { describe, expect, it, vi } from 'vitest';
import { approve, byStep, calls, deferred, holds, intercepted, read, setup, spy } from './support.ts';

const script = byStep(calls(['pay', { n: 1 }]));
const unasked = { approval: 'never' };

describe('one writer', () => {
  it.each(['handle', 'agent'])('lets one of two racing resumes win, with one %s', async (shared) => {
    const store = memoryStore();
    const pay = spy();
    const { session } = setup(script, { store, tools: { pay } });
    const other = shared === 'handle' ? session : setup(script, { store, tools: { pay } }).session;
    const answers = approve(...(await session.send('Go').result).pending);

    const settled = await Promise.allSettled([session.resume(answers).result, other.resume(answers).result]);
    const ends = settled.map(({ value, reason }) => value?.status ?? reason.code);
    expect([new Set(ends), pay.runs.length]).toEqual([new Set(['done', 'conflict']), 1]);
  });

  function twoAgents(leaseMs, store = memoryStore()) {
    const release = deferred();
    const pay = spy(unasked, (_input, { signal }) => {
      signal.addEventListener('abort', () => release.resolve('stopped'));
      return release.promise;
    });
    const [here, there] = [0, 1].map(() => setup(script, { store, tools: { pay }, leaseMs }).session);
    const run = here.send('One');
    return { run, here, there, pay, release: release.resolve, running: vi.waitUntil(() => pay.runs.length) };
  }

  it.each([
    ['watch', () => memoryStore()],
    ['polling', () => ({ ...memoryStore(), watch: undefined, publish: undefined })],
  ])('queues a message from elsewhere behind the running reply, by %s', async (_name, store) => {
    const { run, there, release, running } = twoAgents(undefined, store());
    await running;
    const second = there.send('Two');
    await second.accepted;
    release('paid');

    const { of, outcome } = await read(second);
    expect([(await run.result).status, outcome.status]).toEqual(['done', 'done']);
    expect(
      of('token')
        .map(({ content }) => content)
        .join(''),
    ).toBe('Done.');
    expect((await there.messages()).map(({ role }) => role)).toEqual([
      'user',
      'assistant',
      'tool',
      'assistant',
      'user',
      'assistant',
    ]);
  });

  it('passes on an interrupt from elsewhere', async () => {
    const { run, there, running } = twoAgents();
    await running;
    await there.interrupt();
    expect((await run.result).status).toBe('interrupted');
  });

  it('refuses to recover a session whose holder is alive', async () => {
    const { run, there, release, running } = twoAgents(2000);
    await running;
    await expect(there.resume().result).rejects.toMatchObject({ code: 'conflict' });
    await expect(there.delete()).rejects.toMatchObject({ code: 'conflict' });
    release('paid');
    expect((await run.result).status).toBe('done');
  });

  it('takes over from a frozen holder, which then writes and starts nothing', async () => {
    const shared = memoryStore();
    const thaw = deferred();
    const frozen = intercepted(
      async (write, proceed) => {
        if (holds(write, 'call_started')) await thaw.promise;
        return proceed();
      },
      { ...shared, renew: () => thaw.promise.then(() => true) },
    );
    const [early, late] = [spy(unasked), spy(unasked)];

    const run = setup(script, { store: frozen, tools: { pay: early }, leaseMs: 50 }).session.send('Go');
    await run.accepted;
    expect(
      (await setup(script, { store: shared, tools: { pay: late } }).session.resume().result).status,
    ).toBe('done');
    thaw.resolve();

    expect(await run.result).toMatchObject({ status: 'failed', error: { code: 'conflict' } });
    expect([early.runs.length, late.runs.length]).toEqual([0, 1]);
  });

  it('holds no lease while parked', async () => {
    const { session, agent } = setup(script, { tools: { pay: spy() } });
    await session.send('Go').result;
    expect(await agent.sessions({ status: 'asking' })).toEqual([
      expect.not.objectContaining({ lease: expect.anything() }),
    ]);
  });

  it('acts once on a command with a key, and reports the same run again', async () => {
    const store = memoryStore();
    const { session, model } = setup(['First.', 'Second.'], { store });
    const command = { type: 'send', message: 'One' };
    const racing = await Promise.all([0, 1].map(() => session.submit(command, { key: '__proto__' }).result));
    await session.send('Two').result;
    const later = await setup([], { store }).session.submit(command, { key: '__proto__' }).result;

    expect([...racing, later].map(({ text }) => text)).toEqual(['First.', 'First.', 'First.']);
    expect(model.requests).toHaveLength(2);
  });
});

describe('a store that fails', () => {
  it('stops the run before the side effect, and the reply can be resumed', async () => {
    let full = true;
    const store = intercepted(async (write, proceed) => {
      if (full && holds(write, 'call_started')) throw new Error('disk full');
      return proceed();
    });
    const pay = spy(unasked);
    const { session } = setup(script, { store, tools: { pay } });

    const { outcome, of } = await read(session.send('Go'));
    expect(outcome.error).toEqual({ code: 'store_failed', message: expect.stringContaining('disk full') });
    expect([of('error').length, of('tool_call').length, pay.runs.length]).toEqual([1, 0, 0]);

    full = false;
    expect([(await session.resume().result).status, pay.runs.length]).toEqual(['done', 1]);
  });

  it('does not acknowledge what it did not store', async () => {
    const { session, model } = setup(['Never.'], {
      store: intercepted(() => Promise.reject(new Error('gone'))),
    });
    await expect(session.send('Go').accepted).rejects.toMatchObject({ code: 'store_failed' });
    expect([model.requests, await session.messages()]).toEqual([[], []]);
  });
});

describe('commits', () => {
  it('are two for a step with a tool, and the journal grows linearly', async () => {
    async function measure(steps) {
      let writes = 0;
      const store = intercepted((_write, proceed) => (writes++, proceed()));
      const look = spy({ readOnly: true }, () => 'x'.repeat(1000));
      const { session } = setup([...Array(steps).fill(calls('look')), 'Done.'], {
        store,
        tools: { look },
        maxIterations: 999,
      });
      await session.send('Go').result;
      return { writes, bytes: JSON.stringify(await session.export()).length };
    }
    const [small, large] = [await measure(10), await measure(100)];
    expect(large.writes).toBe(202);
    expect(large.bytes).toBeLessThan(small.bytes * 11);
  });
});
