import { memoryStore, ModelError, textOf } from 'agentchart';
import { spawnWorkers } from 'agentchart/tools';
import { describe, expect, it, vi } from 'vitest';
import { createActor, toPromise, waitFor } from 'xstate';
import {
  byStep,
  calls,
  crashedWhileRunning,
  deferred,
  json,
  lastText,
  read,
  setup,
  spy,
  untilAborted,
} from './support.ts';

const echo = (request) => `Re: ${lastText(request)}`;
const send = (message) => ({ type: 'send', message });

describe('a command that is submitted again under its key', () => {
  it('reports the state, and does nothing, after a restore into an empty store', async () => {
    const { session } = setup(echo);
    await session.submit(send('One'), { key: 'k' }).result;

    const { agent, model } = setup(echo);
    const restored = await agent.restore(json(await session.snapshot()));
    expect((await restored.submit(send('One'), { key: 'k' }).result).text).toBe('Re: One');
    expect(model.requests).toEqual([]);
  });

  it('is not given the outcome of a later reply', async () => {
    const { session } = setup(echo);
    const observe = () => read(session.submit({ type: 'observe', message: 'Note' }, { key: 'k' }));
    const first = await observe();
    await session.send('Two').result;
    expect(await observe()).toMatchObject({ outcome: first.outcome, events: first.events });
  });
});

describe('a refused command', () => {
  it('leaves no lease behind by the time that its caller knows', async () => {
    const { agent, session } = setup(echo);
    await session.send('One').result;
    await expect(session.resume({ nope: { type: 'approve' } }).result).rejects.toThrow('not pending');
    expect(await agent.store.info('s')).not.toHaveProperty('lease');
  });
});

describe('commands for a session that runs elsewhere', () => {
  it('arrive in the order of their calls, however slow the store is', async () => {
    const inner = memoryStore();
    const delays = [30, 10, 0];
    const post = async (...args) => {
      await new Promise((resolve) => setTimeout(resolve, delays.shift()));
      return inner.post(...args);
    };
    const { session } = setup(echo, { store: { ...inner, post }, execution: 'workers' });
    await Promise.all(['1', '2', '3'].map((text) => session.send(text).accepted));
    expect((await inner.inbox('s')).map(({ command }) => command.message)).toEqual(['1', '2', '3']);
    await session.delete();
  });
});

describe('session.events()', () => {
  it('throws when the session is deleted, and a new reader hears the one that takes its id', async () => {
    const { agent, session } = setup(echo);
    await session.send('One').result;
    const early = json(await session.snapshot());
    await session.send('Two').result;

    await expect(Promise.all([read(session.events()), session.delete()])).rejects.toMatchObject({
      code: 'not_found',
    });

    await agent.restore(early);
    expect((await read(session.send('Three'))).of('response')).toMatchObject([{ content: 'Re: Three' }]);
  });

  it('is heard after a delete and a restore that this handle never saw apart', async () => {
    const store = memoryStore();
    const { session } = setup(echo, { store });
    await session.send('One').result;
    const early = json(await session.snapshot());
    await session.send('Two').result;

    await store.delete('s');
    await setup(echo, { store }).agent.restore(early);
    expect((await read(session.send('Three'))).of('response')).toMatchObject([{ content: 'Re: Three' }]);
  });
});

describe('closing the agent', () => {
  it('ends readers of events', async () => {
    const { agent, session } = setup(echo);
    const reading = session.events()[Symbol.asyncIterator]().next();
    await agent.close();
    expect(await reading).toMatchObject({ done: true });
  });

  it.each([true, false])('never gives a posted message the last outcome (posted yet: %s)', async (wait) => {
    const store = memoryStore();
    await setup(echo, { store }).session.send('One').result;
    const { agent, session } = setup(echo, { store, execution: 'workers' });
    const run = session.send('Two');
    if (wait) await run.accepted;
    await agent.close();
    expect(await run.result).toMatchObject({ status: 'failed', error: { code: 'closed' } });
    await run.accepted;
    expect(await store.inbox('s')).toHaveLength(1);
  });

  it("stops waiting for a dead process's lease", async () => {
    const store = await crashedWhileRunning([calls('pay')], {
      pay: spy({ approval: 'never' }, untilAborted),
    });
    await store.acquire('s', 600_000);
    const { agent, session } = setup(echo, { store });
    const run = session.resume();
    await new Promise(setImmediate);
    await agent.close();
    expect((await run.result).error.code).toBe('closed');
  });

  describe('with drain', () => {
    const busy = { error: new ModelError('rate_limit', 'Wait', { retryAfterMs: 59_000 }) };
    const spawn = calls(['spawn', { subtasks: [{ subtask: 'Work', summary: '' }] }]);

    it.each([
      ['the agent', [busy]],
      ['a worker', [spawn, busy]],
    ])('hands over a backoff of %s without waiting it out', { timeout: 20_000 }, async (_whose, script) => {
      const { agent, session } = setup(script, { tools: { spawn: spawnWorkers() } });
      const run = session.send('Go');
      await vi.waitUntil(async () => JSON.stringify(await session.snapshot()).includes('"retry"'));
      await agent.close({ drain: true });
      expect((await run.result).error.code).toBe('closed');
      expect(await agent.store.info('s')).not.toHaveProperty('lease');
    });

    it("lets a worker's tool finish, and the next process goes on from there", async () => {
      const store = memoryStore();
      const gate = deferred();
      const pay = spy({ approval: 'never' }, () => gate.promise);
      const script = (request) => ({ Go: spawn, Work: calls('pay') })[lastText(request)] ?? 'Done.';
      const options = { store, tools: { spawn: spawnWorkers({ tools: { pay } }) } };
      const { agent, session } = setup(script, options);
      session.send('Go');
      await vi.waitUntil(() => pay.runs.length);
      const closed = agent.close({ drain: true });
      gate.resolve();
      await closed;
      expect([(await setup(script, options).session.resume().result).text, pay.runs.length]).toEqual([
        'Done.',
        1,
      ]);
    });

    it('declines the question of a running tool', async () => {
      const look = spy({ readOnly: true }, async (_input, { ask }) => `answer: ${await ask('Which?')}`);
      const { agent, session } = setup([calls('look')], { tools: { look } });
      const { of } = await read(
        session.send('Go'),
        ({ type }) => type === 'input_required' && agent.close({ drain: true }),
      );
      expect(of('tool_result')).toMatchObject([{ content: 'answer: undefined' }]);
    });
  });
});

describe('an embedded actor', () => {
  it('waits with its message for a holder that is alive', async () => {
    const gate = deferred();
    const look = spy({ readOnly: true }, () => gate.promise);
    const script = (request) => (lastText(request) === 'One' ? calls('look') : echo(request));
    const { agent, session } = setup(script, { tools: { look }, leaseMs: 200 });
    session.send('One');
    await vi.waitUntil(() => look.runs.length);

    const task = createActor(agent.task, { input: { sessionId: 's', message: 'Two' } }).start();
    await new Promise((resolve) => setTimeout(resolve, 150));
    gate.resolve();
    expect((await toPromise(task)).text).toBe('Re: Two');
  });

  it('finishes as a task with the reply to its own message, after the one that a crash left', async () => {
    const script = (request) => (lastText(request) === 'Go' ? calls('look') : echo(request));
    const store = await crashedWhileRunning(script, { look: spy({ readOnly: true }, untilAborted) });
    const { agent } = setup(script, { store, tools: { look: spy({ readOnly: true }) } });
    const task = createActor(agent.task, { input: { sessionId: 's', message: 'Mine' } }).start();
    expect((await toPromise(task)).text).toBe('Re: Mine');
  });

  it('finishes as a task with its own outcome when another message waits', async () => {
    const { agent, session } = setup(byStep(calls('look'), 'First.', 'Second.'), {
      tools: { look: spy({ readOnly: true }, () => task.send(send('Later'))) },
    });
    const task = createActor(agent.task, { input: { sessionId: 's', message: 'Go' } }).start();
    expect((await toPromise(task)).text).toBe('First.');
    expect((await session.resume().result).text).toBe('Second.');
  });

  it('fails on a blank message, and leaves the session alone', async () => {
    const { agent, session } = setup(echo);
    await session.send('One').result;
    const input = { sessionId: 's', message: ' ' };
    expect((await toPromise(createActor(agent.task, { input }).start())).error.code).toBe('invalid_input');
    await waitFor(createActor(agent.machine, { input }).start(), (snapshot) => snapshot.matches('failed'));
    expect((await session.messages()).map(({ content }) => textOf(content))).toEqual(['One', 'Re: One']);
  });
});
