import { memoryStore, ModelError, textOf, viewOf } from 'agentchart';
import { spawnWorkers } from 'agentchart/tools';
import { describe, expect, it, vi } from 'vitest';
import { assign, createActor, setup as setupMachine, toPromise, waitFor } from 'xstate';
import { approve, byStep, calls, json, lastText, never, setup, spy, untilAborted } from './support.ts';

const script = byStep(calls(['pay', { n: 1 }]));
const reach = (actor, state) => waitFor(actor, (snapshot) => snapshot.matches(state));
const view = (actor) => viewOf(actor.getSnapshot());
const saved = (actor) => json(actor.getPersistedSnapshot());

function start(logic, options) {
  const actor = createActor(logic, options);
  const events = [];
  actor.on('*', (event) => events.push(event));
  return Object.assign(actor.start(), { events });
}

describe('agent.machine', () => {
  it('goes through the lifecycle on plain events, and emits what a session does', async () => {
    const actor = start(setup(script, { tools: { pay: spy() } }).agent.machine, { input: {} });
    expect(actor.getSnapshot().value).toBe('idle');
    actor.send({ type: 'send', message: 'Go' });
    await reach(actor, 'asking');
    expect(actor.getSnapshot().children['call.0'].getSnapshot().value).toBe('asking');

    actor.send({ type: 'resume', answers: approve(...view(actor).pending) });
    await reach(actor, 'done');
    const states = actor.events
      .filter(({ type, toolCallId }) => type === 'state' && !toolCallId)
      .map(({ state }) => state);
    expect(states).toEqual(['reasoning', 'acting', 'asking', 'acting', 'reasoning', 'done']);
    expect(view(actor).outcome.text).toBe('Done.');
    expect(Object.keys(actor.getSnapshot().children)).toEqual(['journal']);
  });

  it('keeps the conversation out of context, and does not touch context for a token', async () => {
    const contexts = async (words) => {
      const actor = createActor(setup(['secret '.repeat(words)]).agent.machine, {
        input: { message: 'secret' },
      });
      const seen = new Set();
      actor.subscribe(({ context }) => seen.add(context));
      await reach(actor.start(), 'done');
      expect(JSON.stringify([...seen])).not.toContain('secret');
      return seen.size;
    };
    expect(await contexts(500)).toBe(await contexts(1));
  });

  it('reports a refusal as an event, and stays where it was', async () => {
    const actor = start(setup(script, { tools: { pay: spy() } }).agent.machine, { input: { message: 'Go' } });
    await reach(actor, 'asking');
    actor.send({ type: 'resume', answers: { nope: { type: 'approve' } } });
    await reach(actor, 'asking');
    expect(actor.events.at(-1)).toMatchObject({ type: 'refused', code: 'unknown_request' });
  });

  it('takes an interrupt, and then the next message', async () => {
    const actor = start(setup([{ text: 'So far', hang: true }, 'Next.']).agent.machine, {
      input: { message: 'Go' },
    });
    await vi.waitUntil(() => actor.events.some(({ type }) => type === 'token'));
    actor.send({ type: 'interrupt' });
    await reach(actor, 'interrupted');
    actor.send({ type: 'send', message: 'Again' });
    await reach(actor, 'done');
    expect(view(actor).messages.map(({ content }) => textOf(content))).toEqual([
      'Go',
      'So far',
      'Again',
      'Next.',
    ]);
  });

  it('opens a stored session where it stands', async () => {
    const { agent, session } = setup(script, { tools: { pay: spy() } });
    const { pending } = await session.send('Go').result;
    const actor = start(agent.machine, { input: { sessionId: 's' } });
    await reach(actor, 'asking');
    expect([view(actor).pending, actor.events]).toEqual([pending, []]);
  });

  it('aborts its tool and releases the lease when it is stopped', async () => {
    const pay = spy({ approval: 'never' }, untilAborted);
    const { agent, session } = setup(script, { tools: { pay } });
    const actor = start(agent.machine, { input: { sessionId: 's', message: 'Go' } });
    await vi.waitUntil(() => pay.runs.length);
    actor.stop();
    expect(pay.runs[0].context.signal.aborted).toBe(true);
    expect((await session.resume().result).pending).toMatchObject([{ kind: 'uncertain' }]);
  });
});

describe('XState’s own persistence', () => {
  it('restores a pause with its children, through JSON and twice over', async () => {
    const pay = spy();
    const fresh = () => setup(script, { tools: { pay } }).agent.machine;
    const first = start(fresh(), { input: { message: 'Go' } });
    await reach(first, 'asking');

    const actor = start(fresh(), { snapshot: saved(start(fresh(), { snapshot: saved(first) })) });
    expect(actor.getSnapshot().value).toBe('asking');
    actor.send({ type: 'resume', answers: approve(...view(actor).pending) });
    await reach(actor, 'done');
    expect(pay.runs).toHaveLength(1);
  });

  it.each(['an empty store', 'the same store'])(
    'never repeats an effect, from any snapshot of a run, in %s',
    async (where) => {
      const task = calls(['spawn', { subtasks: [{ subtask: 'Pay', summary: '' }] }]);
      const nested = (request) => ({ Go: task, Pay: calls('pay') })[lastText(request)] ?? 'Done.';
      const fresh = (pay, store) =>
        setup(nested, { store, tools: { spawn: spawnWorkers({ tools: { pay } }) } }).agent.machine;
      const endings = new Set();

      for (let turns = 0, finished = false; !finished; turns++) {
        const pay = spy({ approval: 'never' });
        const store = memoryStore();
        const first = start(fresh(pay, store), { input: { message: 'Go' } });
        for (let turn = 0; turn < turns; turn++) await Promise.resolve();
        const snapshot = saved(first);
        finished = first.getSnapshot().matches('done');
        first.stop();

        const actor = start(fresh(pay, where === 'the same store' ? store : memoryStore()), { snapshot });
        const { value } = await waitFor(actor, (next) => next.hasTag('resting'));
        endings.add(value === 'asking' ? view(actor).pending[0].kind : value);
        expect(pay.runs.length).toBeLessThanOrEqual(1);
      }
      expect(endings).toEqual(new Set(['done', 'uncertain']));
    },
  );

  it('does not run the actor that was invoked a second time beside the recovery', async () => {
    const machineWith = (reply) => setup(['Done.'], { middleware: [{ reply }] }).agent.machine;
    const first = start(machineWith(never), { input: { message: 'Go' } });
    await reach(first, 'starting');
    const snapshot = saved(first);
    first.stop();

    const reply = vi.fn((input, next) => next(input));
    await reach(start(machineWith(reply), { snapshot }), 'done');
    expect(reply).toHaveBeenCalledOnce();
  });

  it('resumes a backoff', async () => {
    const error = new ModelError('rate_limit', 'Wait', { retryAfterMs: 200 });
    const first = start(setup([{ error, text: '' }, { hang: true }]).agent.machine, {
      input: { message: 'Go' },
    });
    await new Promise((resolve) => first.on('retry', resolve));
    const snapshot = saved(first);
    first.stop();

    const actor = start(setup(['Done.']).agent.machine, { snapshot });
    await reach(actor, 'done');
    expect(actor.events.find(({ type }) => type === 'model_call_start').attempt).toBe(2);
  });

  it('is a conflict against a store that has moved on, and runs nothing', async () => {
    const pay = spy();
    const { agent, session } = setup(script, { tools: { pay } });
    const first = start(agent.machine, { input: { sessionId: 's', message: 'Go' } });
    await reach(first, 'asking');
    const [snapshot, answers] = [saved(first), approve(...view(first).pending)];
    await session.resume(answers).result;

    const actor = start(agent.machine, { snapshot });
    actor.send({ type: 'resume', answers });
    await reach(actor, 'failed');
    expect([view(actor).outcome.error.code, pay.runs.length]).toEqual(['conflict', 1]);
  });

  it('fails with the cause when the journal in it is damaged', async () => {
    const { agent } = setup(script, { tools: { pay: spy() } });
    const first = start(agent.machine, { input: { message: 'Go' } });
    await reach(first, 'asking');
    const snapshot = saved(first);
    snapshot.children.journal.snapshot.state.version = 2;

    const actor = start(agent.machine, { snapshot });
    await reach(actor, 'failed');
    expect(actor.events).toMatchObject([{ type: 'error', code: 'unsupported_version' }]);
  });
});

describe('agent.task', () => {
  it.each([
    ['Hello.', 'done'],
    [{ error: new Error('boom') }, 'failed'],
  ])('finishes with its outcome: %#', async (turn, status) => {
    const actor = start(setup([turn]).agent.task, { input: { message: 'Go' } });
    expect((await toPromise(actor)).status).toBe(status);
    expect(actor.events.map(({ type }) => type)).toContain('reply_end');
  });

  it('can be invoked twice at once by a parent, which is saved and restored in mid-pause', async () => {
    const pay = spy();
    const parent = () => {
      const region = (id) => ({
        initial: 'working',
        states: {
          working: {
            invoke: {
              id,
              src: 'task',
              input: { message: 'Go' },
              onDone: { target: 'over', actions: assign({ [id]: ({ event }) => event.output.text }) },
            },
          },
          over: { type: 'final' },
        },
      });
      return setupMachine({ actors: { task: setup(script, { tools: { pay } }).agent.task } }).createMachine({
        type: 'parallel',
        context: {},
        states: { a: region('a'), b: region('b') },
        output: ({ context }) => context,
      });
    };
    const first = createActor(parent()).start();
    await Promise.all(Object.values(first.getSnapshot().children).map((child) => reach(child, 'asking')));

    const actor = createActor(parent(), { snapshot: saved(first) }).start();
    for (const child of Object.values(actor.getSnapshot().children))
      child.send({ type: 'resume', answers: approve(...view(child).pending) });
    expect([await toPromise(actor), pay.runs.length]).toEqual([{ a: 'Done.', b: 'Done.' }, 2]);
  });
});

describe('an inspector given to createAgent', () => {
  it('sees call actors and plain data, and no message or input', async () => {
    const seen = [];
    const inspect = (event) => seen.push(JSON.stringify([event.actorRef.id, event.event, event.snapshot]));
    const { session } = setup(byStep(calls(['pay', { n: 987654 }]), 'secret answer'), {
      tools: { pay: spy() },
      inspect,
    });
    await session.resume(approve(...(await session.send('secret message').result).pending)).result;

    expect(seen.join()).toContain('call.0');
    expect(seen.join()).not.toMatch(/secret|987654/);
  });
});
