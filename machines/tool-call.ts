import { assign, enqueueActions, sendParent, setup } from 'xstate';
import { workerKey } from '../src/journal/state.ts';
import { type Address, effect, effectOf, port } from './ports.ts';
import { type Crew, NO_CREW } from './progress.ts';

/** One call of the current step, by its place. */
export interface CallAddress extends Address {
  index: number;
}

/** What checking a call led to. Its record is already staged in the journal. */
export type Verdict =
  | { next: 'again' | 'finished' | 'asking' | 'submitted' }
  | { next: 'delegating'; callId: string }
  | { next: 'running'; timeoutMs: number | null; graceMs: number };

/** Ids and small facts. The call itself is in the journal. */
export interface ToolCallContext extends CallAddress {
  verdict: Verdict;
  workers: Crew & { halting: boolean };
  /** The ids of the worker actors that are alive. */
  actors: string[];
}

/** `go`: look at the journal again. `woken`: pass the news down. `changed`: a worker has news. */
export type ToolCallEvent =
  | { type: 'go' | 'woken' | 'changed' | 'interrupt' | 'timeout' }
  | { type: 'xstate.done.actor.worker.*'; actorId: string };

function address({ context: { journal, thread, index } }: { context: CallAddress }): CallAddress {
  return { journal, thread, index };
}

/** One tool call, from its check to its one result. */
export const toolCallChart = setup({
  types: { input: {} as CallAddress, context: {} as ToolCallContext, events: {} as ToolCallEvent },
  actors: {
    /** Looks the tool up, validates the input, applies any answer and decides. */
    check: port<Verdict, CallAddress>('check'),
    /** Makes what is staged durable. */
    commit: port<void, Address>('commit'),
    /** Runs the tool and records its result. */
    execute: port<void, CallAddress>('execute'),
    /** Records the workers' endings as the result. */
    collect: port<void, CallAddress>('collect'),
    /** The agent chart, for one reply. */
    worker: port<unknown, { worker: Address }>('worker'),
  },
  actions: {
    announce: effectOf<{ state: string }>(),
    abort: effectOf<{ reason: 'interrupt' | 'timeout' }>(),
    recordUnknownOutcome: effect,
    markWaiting: effect,
    claimWorkers: effect,
    reviewWorkers: assign({}),
    tellAgent: sendParent({ type: 'changed' }),
    armTimeout: enqueueActions(({ context: { verdict }, enqueue }) => {
      if (verdict.next === 'running' && verdict.timeoutMs) {
        enqueue.raise({ type: 'timeout' }, { delay: verdict.timeoutMs });
      }
    }),
    dispatchWorkers: enqueueActions(({ context, enqueue }) => {
      if (context.verdict.next !== 'delegating') return;
      const actors = new Set(context.actors);
      for (const index of context.workers.ready) {
        const id = `worker.${index}`;
        const worker = { journal: context.journal, thread: workerKey(context.verdict.callId, index) };
        if (!actors.has(id)) enqueue.spawnChild('worker', { id, input: { worker } });
        enqueue.sendTo(id, { type: 'go' });
        actors.add(id);
      }
      enqueue.assign({ actors: [...actors] });
    }),
    wakeWorkers: enqueueActions(({ context, enqueue }) => {
      for (const id of context.actors) enqueue.sendTo(id, { type: 'woken' });
    }),
    forgetWorker: enqueueActions(({ context, event, enqueue }) => {
      if (!('actorId' in event)) return;
      enqueue.stopChild(event.actorId);
      enqueue.assign({ actors: context.actors.filter((id) => id !== event.actorId) });
    }),
  },
  guards: {
    isOutdated: ({ context }) => context.verdict.next === 'again',
    hasResult: ({ context }) => context.verdict.next === 'finished',
    mustWait: ({ context: { verdict } }) => verdict.next === 'asking' || verdict.next === 'submitted',
    needsPerson: ({ context }) => (context.workers.waiting ?? context.verdict.next) === 'asking',
    delegates: ({ context }) => context.verdict.next === 'delegating',
    workersHalted: ({ context: { workers } }) => workers.halting && !workers.busy,
    workersFinished: ({ context }) => context.workers.finished,
    workersWait: ({ context }) => context.workers.waiting !== null,
    workersReady: ({ context }) => context.workers.ready.length > 0,
  },
  delays: { grace: ({ context: { verdict } }) => (verdict.next === 'running' ? verdict.graceMs : 0) },
}).createMachine({
  id: 'tool-call',
  context: ({ input }) => ({
    ...input,
    verdict: { next: 'again' },
    workers: { ...NO_CREW, halting: false },
    actors: [],
  }),
  on: {
    interrupt: { description: 'Nothing is running, so the agent records the result.', target: '.finished' },
    'xstate.done.actor.worker.*': { actions: ['forgetWorker', 'reviewWorkers'] },
  },
  initial: 'checking',
  states: {
    checking: {
      description: 'Every path to an effect passes here: at first, after an answer and after a crash.',
      invoke: {
        src: 'check',
        input: address,
        onDone: { target: 'checked', actions: assign({ verdict: ({ event }) => event.output }) },
      },
      on: { go: { target: 'checking', reenter: true } },
    },
    checked: {
      always: [
        { guard: 'isOutdated', target: 'checking' },
        { guard: 'hasResult', target: 'finished' },
        { guard: 'mustWait', target: 'parking' },
        { target: 'starting' },
      ],
    },
    parking: {
      description: 'A request is durable before it is announced.',
      entry: 'tellAgent',
      invoke: {
        src: 'commit',
        input: address,
        onDone: [{ guard: 'needsPerson', target: 'asking' }, { target: 'submitted' }],
      },
      on: { go: 'checking' },
    },
    asking: {
      description: 'A person must answer.',
      entry: { type: 'announce', params: { state: 'asking' } },
      on: { go: 'checking' },
    },
    submitted: {
      description: 'An external executor must deliver.',
      entry: { type: 'announce', params: { state: 'submitted' } },
      on: { go: 'checking' },
    },
    starting: {
      description: '"Started" is durable before the effect begins.',
      invoke: {
        src: 'commit',
        input: address,
        onDone: [{ guard: 'delegates', target: 'delegating' }, { target: 'running' }],
      },
    },
    running: {
      entry: ['armTimeout', { type: 'announce', params: { state: 'running' } }],
      invoke: { src: 'execute', input: address, onDone: 'finished' },
      initial: 'working',
      states: {
        working: {
          on: {
            interrupt: { target: 'stopping', actions: { type: 'abort', params: { reason: 'interrupt' } } },
            timeout: { target: 'stopping', actions: { type: 'abort', params: { reason: 'timeout' } } },
          },
        },
        stopping: {
          description: 'A tool that finishes within the grace keeps its real result.',
          on: { interrupt: {} },
          after: { grace: { target: '#tool-call.finished', actions: 'recordUnknownOutcome' } },
        },
      },
    },
    delegating: {
      description: 'Workers run as child agents. One that waits for an answer does not hold up the others.',
      entry: ['reviewWorkers', { type: 'announce', params: { state: 'delegating' } }],
      always: [
        { guard: 'workersFinished', target: 'collecting' },
        { guard: 'workersHalted', target: 'finished' },
        { guard: 'workersWait', target: 'parking', actions: 'markWaiting' },
        { guard: 'workersReady', actions: ['claimWorkers', 'dispatchWorkers', 'reviewWorkers'] },
      ],
      on: {
        changed: { actions: 'reviewWorkers' },
        woken: { actions: ['wakeWorkers', 'reviewWorkers'] },
        interrupt: { actions: ['wakeWorkers', 'reviewWorkers'] },
      },
    },
    collecting: {
      invoke: { src: 'collect', input: address, onDone: 'finished' },
    },
    finished: {
      description: 'The result is success, error, denied or interrupted.',
      type: 'final',
    },
  },
});
