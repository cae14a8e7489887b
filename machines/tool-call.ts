import { assign, enqueueActions, sendParent, setup } from 'xstate';
import { workerKey } from '../src/journal/state.ts';
import { type Address, effect, effectOf, output, port } from './ports.ts';
import type { Crew, Workers } from './progress.ts';

/** One call of the current step, by its place. */
export interface CallAddress extends Address {
  index: number;
}

/** What checking a call led to. Its record is already staged in the journal. */
export type Verdict = 'run' | 'finished' | 'asking' | 'submitted' | 'delegate' | 'outdated';

/** Ids and small facts. The call itself is in the journal. */
export interface ToolCallContext extends CallAddress {
  /** Who must answer, when the call waits. */
  waiting: Crew['waiting'];
  /** Set once the call has workers. */
  workers: Workers | null;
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

function verdictIs(...verdicts: Verdict[]): (args: unknown, verdict: Verdict) => boolean {
  return (_, verdict) => verdicts.includes(verdict);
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
    /** Starts the tool's time limit, if it has one, as a delayed `timeout` event. */
    armTimeout: effect,
    dispatchWorkers: enqueueActions(({ context, enqueue }) => {
      if (!context.workers) return;
      const actors = new Set(context.actors);
      for (const index of context.workers.ready) {
        const id = `worker.${index}`;
        const worker = { journal: context.journal, thread: workerKey(context.workers.callId, index) };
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
    mayRun: verdictIs('run'),
    hasResult: verdictIs('finished'),
    mustWait: verdictIs('asking', 'submitted'),
    delegates: verdictIs('delegate'),
    needsPerson: ({ context }: { context: ToolCallContext }) => context.waiting === 'asking',
    hasWorkers: ({ context }: { context: ToolCallContext }) => context.workers !== null,
    workersHalted: ({ context: { workers } }: { context: ToolCallContext }) =>
      !!workers?.halting && !workers.busy,
    workersFinished: ({ context }: { context: ToolCallContext }) => !!context.workers?.finished,
    workersWait: ({ context }: { context: ToolCallContext }) => !!context.workers?.waiting,
    workersReady: ({ context }: { context: ToolCallContext }) => !!context.workers?.ready.length,
  },
  delays: { grace: 1000 },
}).createMachine({
  id: 'tool-call',
  context: ({ input }) => ({ ...input, waiting: null, workers: null, actors: [] }),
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
        onDone: [
          { guard: { type: 'mayRun', params: output }, target: 'starting' },
          { guard: { type: 'hasResult', params: output }, target: 'finished' },
          { guard: { type: 'delegates', params: output }, target: 'starting', actions: 'reviewWorkers' },
          {
            guard: { type: 'mustWait', params: output },
            target: 'parking',
            actions: assign({ waiting: ({ event }) => (event.output === 'asking' ? 'asking' : 'submitted') }),
          },
          {
            description: 'An answer or an unknown outcome came in the meantime.',
            target: 'checking',
            reenter: true,
          },
        ],
      },
      on: { go: { target: 'checking', reenter: true } },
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
        onDone: [{ guard: 'hasWorkers', target: 'delegating' }, { target: 'running' }],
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
        {
          guard: 'workersWait',
          target: 'parking',
          actions: ['markWaiting', assign({ waiting: ({ context }) => context.workers?.waiting ?? null })],
        },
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
