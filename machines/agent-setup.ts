import { assign, emit, enqueueActions, setup } from 'xstate';
import type { Command, MessageInput } from '../src/core/commands.ts';
import type { ErrorInfo } from '../src/core/errors.ts';
import type { AgentEvent } from '../src/core/events.ts';
import type { Outcome } from '../src/core/outcome.ts';
import { ROOT } from '../src/journal/state.ts';
import { modelCallChart, type ModelCallOutput } from './model-call.ts';
import { type Address, effect, effectOf, port } from './ports.ts';
import type { Progress } from './progress.ts';

/** What an agent actor starts from. Without a `sessionId` it makes a new session. */
export interface AgentInput {
  sessionId?: string;
  message?: MessageInput;
  /** Set by the engine for a worker, which shares its parent's journal. */
  worker?: Address;
}

/** Ids and small facts. The conversation is in the journal actor. */
export interface AgentContext extends Address {
  sessionId: string;
  progress: Progress;
  /** The ids of the tool-call actors that are alive. */
  actors: string[];
  /** Set only as a task finishes. */
  outcome?: Outcome;
}

/** The commands that users send, and what the engine's own actors say. */
export type AgentChartEvent =
  | Command
  /** `go` sets a worker going. `woken` travels down the tree with news from outside, `changed` travels up. */
  | { type: 'go' | 'woken' | 'changed' | 'restored' | 'timeout' | 'broken' }
  | { type: 'announce'; event: AgentEvent }
  | { type: 'xstate.done.actor.call.*'; actorId: string }
  | { type: 'xstate.error.actor.*'; error: unknown };

/** The names that the agent chart uses. Actors and effects are provided by `createAgent`. */
export const agentSetup = setup({
  types: {
    input: {} as AgentInput | void,
    context: {} as AgentContext,
    events: {} as AgentChartEvent,
    emitted: {} as AgentEvent,
    output: {} as Outcome,
    tags: {} as 'resting',
  },
  actors: {
    /** Holds the session's fold, out of sight of context and inspectors. */
    journal: port<unknown, AgentInput>('journal'),
    /** Takes the lease, catches up with the store and admits the waiting commands. */
    open: port<void, Address>('open'),
    /** Starts the next reply or takes up an unfinished one, through `reply` middleware. */
    begin: port<void, Address>('begin'),
    modelCall: modelCallChart,
    /** The tool-call chart, for the call at `index` in the current step. */
    toolCall: port<unknown, Address & { index: number }>('toolCall'),
    /** Records the pause. */
    pause: port<void, Address>('pause'),
    /** Gives every open call a result, and records the reply's end. */
    end: port<void, Address>('end'),
    /** Commits, and gives up the lease in the same write. */
    release: port<void, Address>('release'),
  },
  actions: {
    /** Brings `progress` up to date with the journal. */
    review: assign({}),
    keepOutcome: assign({}),
    takeCommand: effect,
    claimCalls: effect,
    beginWrapUp: effect,
    requestCompaction: effect,
    recordTimeout: effect,
    /** Starts a worker's time limit. It is a delayed `timeout` event with that id. */
    armTimeout: effect,
    abandon: effect,
    markWorker: effect,
    announce: effectOf<{ state: string }>(),
    failReply: effectOf<{ error: ErrorInfo | null }>(),
    recordFailedSummary: effectOf<{ error: ErrorInfo | null }>(),
    emitEvent: emit(({ event }) => (event as Extract<AgentChartEvent, { type: 'announce' }>).event),

    /** A worker that comes to rest tells the call that started it. */
    reportRest: enqueueActions(({ context, enqueue }) => {
      if (context.thread === ROOT) return;
      enqueue('markWorker');
      // One that has finished says so by being done.
      if (['idle', 'asking', 'submitted'].includes(context.progress.rest))
        enqueue.sendParent({ type: 'changed' });
    }),
    dispatchCalls: enqueueActions(({ context: { journal, thread, progress, actors: alive }, enqueue }) => {
      if (progress.calls.ready.length === 0) return;
      enqueue('claimCalls');

      const actors = [...alive];
      for (const index of progress.calls.ready) {
        // By place, not by call id: XState keeps a cache entry for every event type that it has seen.
        const id = `call.${index}`;
        if (alive.includes(id)) {
          enqueue.sendTo(id, { type: 'go' });
        } else {
          enqueue.spawnChild('toolCall', { id, input: { journal, thread, index } });
          actors.push(id);
        }
      }
      enqueue.assign({
        actors,
        progress: { ...progress, calls: { ...progress.calls, ready: [], busy: true } },
      });
    }),
    wakeCalls: enqueueActions(({ context, enqueue }) => {
      for (const id of context.actors) enqueue.sendTo(id, { type: 'woken' });
    }),
    interruptCalls: enqueueActions(({ context, enqueue }) => {
      for (const id of context.actors) enqueue.sendTo(id, { type: 'interrupt' });
    }),
    forgetCall: enqueueActions(({ context, event, enqueue }) => {
      if (!('actorId' in event)) return;
      enqueue.stopChild(event.actorId);
      enqueue.assign({ actors: context.actors.filter((id) => id !== event.actorId) });
    }),
    dropCalls: enqueueActions(({ context, enqueue }) => {
      for (const id of context.actors) enqueue.stopChild(id);
      if (context.actors.length > 0) enqueue.assign({ actors: [] });
    }),
  },
  guards: {
    /** True in `agent.task` and in workers. */
    oneReply: () => false,
    called: ({ context }) => context.progress.called,
    interrupting: ({ context }) => context.progress.interrupting,
    draining: ({ context }) => context.progress.draining,
    drained: ({ context: { progress } }) => progress.draining && !progress.calls.busy,
    drainingInBackoff: ({ context: { progress } }) => progress.draining && progress.backingOff,
    replyDue: ({ context }) => context.progress.reply === 'due',
    noReply: ({ context }) => context.progress.reply === 'none',
    concluded: ({ context }) => context.progress.concluded,
    compactionDue: ({ context }) => context.progress.compactionDue,
    atLimit: ({ context }) => context.progress.limit !== null,
    hasCalls: ({ context }) => !context.progress.calls.finished,
    callsReady: ({ context }) => context.progress.calls.ready.length > 0,
    callsWait: ({ context }) => context.progress.calls.waiting !== null,
    lastCall: ({ context }) => context.actors.length === 1,
    callsStopped: ({ context }) => context.actors.length === 0,
    madeCalls: (_: unknown, { madeCalls }: ModelCallOutput) => madeCalls,
    modelFailed: (_: unknown, { error }: { error: ErrorInfo | null }) => error !== null,
    tooLong: ({ context }: { context: AgentContext }, { error }: { error: ErrorInfo | null }) =>
      error?.code === 'context_overflow' && context.progress.canShrink,
    restsIn: ({ context }: { context: AgentContext }, { state }: { state: Progress['rest'] }) =>
      context.progress.rest === state,
  },
});
