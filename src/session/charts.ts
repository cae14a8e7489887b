import {
  type AnyActorLogic,
  type AnyActorRef,
  assign,
  enqueueActions,
  fromPromise,
  type PromiseActorLogic,
  type StateMachine,
} from 'xstate';
import { agentChart } from '../../machines/agent.ts';
import { modelCallChart, type ModelCallContext } from '../../machines/model-call.ts';
import type { Address } from '../../machines/ports.ts';
import { workersProgress } from '../../machines/progress.ts';
import { type CallAddress, toolCallChart } from '../../machines/tool-call.ts';
import { AgentError } from '../core/errors.ts';
import type { Outcome } from '../core/outcome.ts';
import { type Call, ROOT } from '../journal/state.ts';
import { outcomeOf, workersOf } from '../journal/views.ts';
import { checkCall } from './calls/check.ts';
import { abandonCall, abortCall, collectWorkers, executeCall } from './calls/execute.ts';
import { preparedOf } from './calls/prepared.ts';
import { conceal, reveal } from './concealment.ts';
import type { Engine } from './engine.ts';
import { journalLogic, runtimeOf, submitEvent } from './journal-actor.ts';
import { sleep } from './lease.ts';
import { attempt, recordFailedSummary } from './steps/attempt.ts';
import { beginReply, endReply, pauseReply } from './steps/reply.ts';
import { beginWrapUp } from './steps/request.ts';
import type { ThreadRun } from './thread-run.ts';

const WORKER_CONCURRENCY = 4;

/** The agent chart with its actors and actions. */
export type AgentMachine = typeof agentChart;

/** The same, finishing with an outcome whose `output` is typed. */
export type TaskMachine<Output> =
  AgentMachine extends StateMachine<
    infer Context,
    infer Event,
    infer Children,
    infer Actor,
    infer Action,
    infer Guard,
    infer Delay,
    infer Value,
    infer Tag,
    infer Input,
    infer _Output,
    infer Emitted,
    infer Meta,
    infer Schema
  >
    ? StateMachine<
        Context,
        Event,
        Children,
        Actor,
        Action,
        Guard,
        Delay,
        Value,
        Tag,
        Input,
        Outcome<Output>,
        Emitted,
        Meta,
        Schema
      >
    : never;

interface Located<Context> {
  context: Context;
  system: AnyActorRef['system'];
}

function runOf({ context, system }: Located<Address>): ThreadRun {
  const run = runtimeOf(system, context.journal).find(context.thread);
  if (!run) throw new AgentError('internal', `Thread ${context.thread} is not open`);
  return run;
}

function callAt(run: ThreadRun, { index }: CallAddress): Call {
  const call = run.reply.calls[index];
  if (!call) throw new AgentError('internal', `The step has no call ${index}`);
  return call;
}

/** XState runs a restored promise actor again. Ours then do nothing, and the journal says what is left to do. */
function once<Output, Input>(
  job: (located: Located<Input>, signal: AbortSignal) => Promise<Output>,
): PromiseActorLogic<Output, Input> {
  const logic = fromPromise<Output, Input>(async ({ input, system, signal }) => {
    if (!input) return new Promise<never>(() => {});
    try {
      return await job({ context: input, system }, signal);
    } catch (error) {
      throw conceal(error);
    }
  });
  return {
    ...logic,
    restoreSnapshot: () => ({ status: 'active', output: undefined, error: undefined, input: undefined }),
  };
}

function threadActor<Output, Input extends Address = Address>(
  job: (run: ThreadRun, signal: AbortSignal, input: Input) => Promise<Output>,
): PromiseActorLogic<Output, Input> {
  return once((located, signal) => job(runOf(located), signal, located.context));
}

function callActor<Output>(
  job: (run: ThreadRun, call: Call, signal: AbortSignal) => Promise<Output>,
): PromiseActorLogic<Output, CallAddress> {
  return threadActor((run, signal, address: CallAddress) => job(run, callAt(run, address), signal));
}

/** An action on a call. An event can still be on its way when the call already has its result. */
function onCall(located: Located<CallAddress>, action: (run: ThreadRun, call: Call) => void): void {
  const run = runOf(located);
  const call = run.thread.reply?.calls[located.context.index];
  if (call && !call.result) action(run, call);
}

const modelCall = modelCallChart.provide({
  actors: {
    attempt: threadActor((run, signal, call: ModelCallContext) => attempt(run, call, signal)),
    wait: threadActor(async (run, signal, { until }: ModelCallContext) => {
      await run.commit();
      signal.throwIfAborted();
      run.backingOff = true;
      const slept = sleep(Math.max(0, until - Date.now()), signal).finally(() => (run.backingOff = false));
      if (run.runtime.draining) run.runtime.notify({ type: 'woken' });
      await slept;
    }),
  },
  actions: {
    recordRetry(args) {
      const { modelIndex, attempt: next, until, failure } = args.context;
      const retry = { modelIndex, attempt: next, until };
      runOf(args).record({
        type: 'retry_scheduled',
        retry,
        reason: failure ? reveal(failure.error).message : '',
      });
    },
  },
});

const toolCall = toolCallChart.provide({
  delays: { grace: (args) => runOf(args).runtime.engine.graceMs },
  actors: {
    check: callActor(checkCall),
    commit: threadActor((run) => run.commit()),
    execute: callActor(executeCall),
    collect: callActor(collectWorkers),
  },
  actions: {
    announce: (args, { state }) =>
      onCall(args, (run, call) => run.live({ type: 'state', state, toolCallId: call.id })),
    abort: (args, { reason }) => onCall(args, (run, call) => abortCall(run, call, reason)),
    recordUnknownOutcome: (args) => onCall(args, abandonCall),
    armTimeout: enqueueActions((args) =>
      onCall(args, (run, call) => {
        const delay = preparedOf(run, call).tool.timeoutMs;
        if (delay) args.enqueue.raise({ type: 'timeout' }, { delay });
      }),
    ),
    markWaiting: (args) => onCall(args, (run, call) => run.phases.set(call.id, 'waiting')),
    claimWorkers: (args) =>
      onCall(args, (run, call) => {
        const keys = workersOf(call);
        for (const index of args.context.workers?.ready ?? []) run.phases.set(keys[index] ?? '', 'busy');
      }),
    reviewWorkers: assign((args) => {
      const run = runOf(args);
      const call = run.thread.reply?.calls[args.context.index];
      if (!call || call.result || run.runtime.failure) return { workers: null };

      const concurrency = preparedOf(run, call).tool.delegate?.concurrency ?? WORKER_CONCURRENCY;
      return {
        workers: workersProgress(run.state, { thread: run.key, callId: call.id }, run.runtime, concurrency),
      };
    }),
  },
});

function provideAgent(oneReply: boolean, engine?: Engine): AgentMachine {
  return agentChart.provide({
    guards: { oneReply: () => oneReply },
    actors: {
      // The chart declares its children as plain ports, since it cannot name logic that holds a runtime.
      journal: journalLogic(engine) as AnyActorLogic as never,
      toolCall: toolCall as AnyActorLogic as never,
      modelCall,
      open: once(async ({ context: { journal, thread }, system }: Located<Address>, signal) => {
        const runtime = runtimeOf(system, journal);
        await (thread === ROOT ? runtime.open(signal) : runtime.load(thread));
      }),
      begin: threadActor(beginReply),
      pause: threadActor((run, signal) =>
        pauseReply(run, run.progress({ oneReply }).calls.waiting ?? 'asking', signal),
      ),
      end: threadActor(endReply),
      release: threadActor(async (run) => (run.key === ROOT ? run.runtime.release() : undefined)),
    },
    actions: {
      review: assign(({ context, system }) => {
        const run = runtimeOf(system, context.journal).find(context.thread);
        return run ? { progress: run.progress({ oneReply }) } : {};
      }),
      keepOutcome: assign(({ context, system }) => {
        const { failure, state } = runtimeOf(system, context.journal);
        return context.thread === ROOT ? { outcome: failure ?? outcomeOf(state) } : {};
      }),
      takeCommand({ context, system, event }) {
        // A `Session` puts its commands into the intake itself, which keeps them from inspectors.
        const runtime = runtimeOf(system, context.journal);
        if (runtime.embedded) submitEvent(runtime, event);
      },
      claimCalls(args) {
        const { phases, reply } = runOf(args);
        for (const index of args.context.progress.calls.ready)
          phases.set(reply.calls[index]?.id ?? '', 'busy');
      },
      beginWrapUp: (args) => beginWrapUp(runOf(args), args.context.progress.limit ?? 'max_iterations'),
      requestCompaction: (args) => runOf(args).record({ type: 'compaction_requested', reason: 'overflow' }),
      recordFailedSummary(args, { error }) {
        if (error) recordFailedSummary(runOf(args), reveal(error));
      },
      failReply(args, { error }) {
        if (error) runOf(args).verdict = { status: 'failed', error: reveal(error) };
      },
      armTimeout: enqueueActions((args) => {
        const delay = runOf(args).delegation?.timeoutMs;
        if (delay) args.enqueue.raise({ type: 'timeout' }, { id: 'timeout', delay });
      }),
      recordTimeout(args) {
        const run = runOf(args);
        if (run.thread.reply && !run.reply.interrupt)
          run.record({ type: 'interrupt_requested', reason: 'timeout' });
      },
      abandon({ context, system, event }) {
        const { code, message } = reveal('error' in event ? event.error : event);
        runtimeOf(system, context.journal).fail(new AgentError(code, message));
      },
      announce({ context, system }, { state }) {
        runtimeOf(system, context.journal).find(context.thread)?.live({ type: 'state', state });
      },
      markWorker(args) {
        // If an answer came while it was parking, it is left to be set going again.
        const run = runOf(args);
        if (run.progress({ oneReply }).calls.waiting) run.phases.set(run.key, 'waiting');
        else run.phases.delete(run.key);
      },
    },
  });
}

// The charts refer to each other, so this one link is made after both exist.
toolCall.implementations.actors.worker = provideAgent(true);

/** The machine that every `Session` runs. Its input brings the runtime. */
export const sessionMachine: AgentMachine = provideAgent(false);

/** The machine for users' own actors: for a whole conversation, or for one reply. */
export function embeddedMachine(engine: Engine, { oneReply }: { oneReply: boolean }): AgentMachine {
  return provideAgent(oneReply, engine);
}
