import { type CompactionSettings, planCut } from '../src/context/compaction.ts';
import type { DoneReason, Ending } from '../src/core/outcome.ts';
import type { Request } from '../src/core/requests.ts';
import type { SessionStatus } from '../src/core/store.ts';
import { type Call, type Limit, type Reply, type State, type Thread } from '../src/journal/state.ts';
import { callOf, lineOf, openCalls, threadOf, workersOf } from '../src/journal/views.ts';

/** Rounds after a limit in which the model can still give its structured output. */
const GRACE_ROUNDS = 5;
/** Invalid structured outputs that go back to the model before the reply fails. */
const OUTPUT_RETRIES = 3;
/** Responses in a row with unreadable arguments after which the reply ends. */
const MAX_GARBLED = 3;
/** Refusals for length in a row that are answered by compacting. */
const MAX_OVERFLOWS = 2;

/** What this process is doing about a call or a worker. One without a phase has yet to be looked at. */
export type Phase = 'busy' | 'starting' | 'waiting';

/** What the journal does not know, because it holds only in the process that has the lease. */
export interface Activity {
  phases: ReadonlyMap<string, Phase>;
  /** A command waits for the lease. */
  called: boolean;
  /** A command was accepted under this lease. Until then nothing may happen. */
  engaged: boolean;
  /** The process is handing its sessions over. */
  draining: boolean;
  /** A model call waits to be tried again. */
  backingOff: boolean;
  /** The open reply has been begun or taken up here. */
  entered: boolean;
  /** An ending that the journal cannot show: a failed model, or middleware that answered by itself. */
  verdict: Ending | undefined;
}

/** The limits under which a thread runs. */
export interface Limits {
  maxIterations: number;
  maxConcurrency: number;
  wantsOutput: boolean;
  budget: { tokens?: number; cost?: number; timeMs?: number };
  compaction: CompactionSettings;
}

/** The state of a batch of calls, or of one call's workers. */
export interface Crew {
  /** The places of those to set going now. */
  ready: number[];
  busy: boolean;
  finished: boolean;
  /** Set when all that can be done now waits for an answer. */
  waiting: 'asking' | 'submitted' | null;
}

/** The workers of one call. `halting`: an interrupt or a handover means that no more are to start. */
export interface Workers extends Crew {
  callId: string;
  halting: boolean;
}

/** What the agent chart's guards read: a few small facts, taken from the journal by `review`. */
export interface Progress {
  called: boolean;
  draining: boolean;
  backingOff: boolean;
  interrupting: boolean;
  /** `due`: a message waits for its reply to begin, or an unfinished reply waits to be taken up. */
  reply: 'none' | 'due' | 'open';
  calls: Crew;
  concluded: boolean;
  compactionDue: boolean;
  canShrink: boolean;
  limit: Limit | null;
  retry: Thread['retry'] | null;
  /** Where the chart rests when there is nothing to do. */
  rest: Exclude<SessionStatus, 'running'>;
  pending: { id: string; kind: Request['kind']; tool: string }[];
}

/** No calls, or no workers. */
export const NO_CREW: Crew = { ready: [], busy: false, finished: true, waiting: null };

/** The progress of a session that has not been opened. */
export const NO_PROGRESS: Progress = {
  called: false,
  draining: false,
  backingOff: false,
  interrupting: false,
  reply: 'none',
  calls: NO_CREW,
  concluded: false,
  compactionDue: false,
  canShrink: false,
  limit: null,
  retry: null,
  rest: 'idle',
  pending: [],
};

function isInterrupted(state: State, key: string): boolean {
  return lineOf(state, key).some((thread) => thread.reply?.interrupt);
}

function pendingIn(state: State, key: string): Progress['pending'] {
  return openCalls(state, key).flatMap(({ call: { request, tool } }) =>
    request ? [{ id: request.id, kind: request.kind, tool }] : [],
  );
}

function waitingFor(pending: Progress['pending']): 'asking' | 'submitted' {
  return pending.every(({ kind }) => kind === 'external') ? 'submitted' : 'asking';
}

/** One that waits for an answer gives up its slot, so its siblings go on. */
function crewOf(
  members: { id: string; index: number }[],
  { phases }: Pick<Activity, 'phases'>,
  slots: number,
  pending: () => Progress['pending'],
): Crew {
  const fresh = members.filter(({ id }) => !phases.has(id));
  const waiting = members.filter(({ id }) => phases.get(id) === 'waiting').length;
  const busy = members.length - fresh.length - waiting;
  return {
    ready: fresh.slice(0, Math.max(0, slots - busy)).map(({ index }) => index),
    busy: busy > 0,
    finished: members.length === 0,
    waiting: waiting > 0 && waiting === members.length ? waitingFor(pending()) : null,
  };
}

/** The first call without a result and, if it is safe in parallel, those next to it that are too. */
function currentBatch(calls: readonly Call[]): { id: string; index: number }[] {
  const first = calls.findIndex((call) => !call.result);
  const batch: { id: string; index: number }[] = [];
  for (const [index, call] of calls.entries()) {
    if (index < first) continue;
    if (index > first && !(call.parallel && calls[first]?.parallel)) break;
    if (!call.result) batch.push({ id: call.id, index });
  }
  return batch;
}

function done(reply: Reply, reason: DoneReason): Ending {
  const stock = reply.wrapUp ? 'The reply reached its limit before there was an answer.' : '';
  const text = reply.text || (reply.output ? JSON.stringify(reply.output.value) : stock);
  return { status: 'done', text, output: reply.output?.value, reason };
}

/** How the reply ends, if the model's last response ends it. */
export function conclusionOf({ reply, queue }: Thread, { wantsOutput }: Limits): Ending | undefined {
  if (!reply?.step || reply.calls.length > 0) return undefined;
  const { step, wrapUp, badOutputs } = reply;

  if (step.finish === 'refusal') return done(reply, 'refusal');
  if (wrapUp) {
    const inGrace = wantsOutput && !reply.output && wrapUp.rounds < GRACE_ROUNDS;
    return inGrace ? undefined : done(reply, wrapUp.limit);
  }
  if ((step.finish === 'length' && step.made !== 'calls') || reply.garbled >= MAX_GARBLED) {
    return done(reply, 'length');
  }
  if (!reply.output && badOutputs.length > OUTPUT_RETRIES) {
    const message = `The model gave no valid output in ${badOutputs.length} tries: ${badOutputs.at(-1)}`;
    return { status: 'failed', error: { code: 'invalid_output', message } };
  }

  const answered = wantsOutput ? reply.output : step.made === 'answer' && step.finish === 'stop';
  const steered = queue.some(({ kind }) => kind === 'steer');
  return answered && !steered ? done(reply, 'completed') : undefined;
}

/** The budget belongs to the root's reply, to which every worker's spending is added. */
function limitOf(state: State, reply: Reply, { budget, maxIterations }: Limits): Limit | null {
  if (reply.wrapUp) return null;
  const { tokens, cost, runningMs } = threadOf(state).reply ?? reply;
  const { tokens: maxTokens = Infinity, cost: maxCost = Infinity, timeMs = Infinity } = budget;

  if (tokens >= maxTokens || cost >= maxCost || runningMs >= timeMs) return 'budget';
  return reply.iteration >= maxIterations ? 'max_iterations' : null;
}

/** Where a compaction of the thread would cut now, if anywhere. */
export function cutOf(thread: Thread, limits: Limits): number | undefined {
  return planCut(thread, limits.compaction, {
    reason: thread.compaction,
    overflows: thread.reply?.overflows ?? 0,
  });
}

/** The facts about one thread. */
export function progressOf(state: State, key: string, activity: Activity, limits: Limits): Progress {
  const thread = threadOf(state, key);
  const { reply } = thread;
  const { called, draining, backingOff } = activity;
  const pending = pendingIn(state, key);
  const parked = reply && pending.length > 0 && !draining ? waitingFor(pending) : 'idle';
  const rest = reply ? (reply.paused ?? parked) : (thread.last?.ending.status ?? 'idle');
  const still: Progress = {
    ...NO_PROGRESS,
    called,
    draining,
    backingOff,
    pending,
    rest,
    retry: thread.retry ?? null,
  };

  if (!activity.engaged || reply?.paused) return still;
  if (!reply) {
    return { ...still, reply: thread.queue.length > 0 ? 'due' : 'none', compactionDue: !!thread.compaction };
  }

  const interrupting = isInterrupted(state, key);
  const slots = interrupting || draining ? 0 : limits.maxConcurrency;
  const calls = crewOf(currentBatch(reply.calls), activity, slots, () => pending);
  const open = { ...still, reply: activity.entered ? 'open' : 'due', interrupting, calls } as const;
  if (activity.verdict || conclusionOf(thread, limits)) return { ...open, concluded: true };
  if (!calls.finished) return open;

  return {
    ...open,
    compactionDue: !!thread.compaction || cutOf(thread, limits) !== undefined,
    canShrink: reply.overflows < MAX_OVERFLOWS,
    limit: limitOf(state, reply, limits),
  };
}

/** The facts about one call's workers. */
export function workersProgress(
  state: State,
  { thread, callId }: { thread: string; callId: string },
  activity: Pick<Activity, 'phases' | 'draining'>,
  concurrency: number,
): Workers {
  const workers = workersOf(callOf(threadOf(state, thread), callId));
  const unfinished = workers
    .map((id, index) => ({ id, index }))
    .filter(({ id }) => !threadOf(state, id).last || activity.phases.get(id) === 'busy');
  const halting = activity.draining || isInterrupted(state, thread);
  const pending = (): Progress['pending'] => workers.flatMap((key) => pendingIn(state, key));
  return { ...crewOf(unfinished, activity, halting ? 0 : concurrency, pending), callId, halting };
}
