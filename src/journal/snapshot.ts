import { z } from 'zod';
import { commandSchema } from '../core/commands.ts';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import { isRecord, viaJson } from '../core/json.ts';
import { transcriptProblem } from '../core/transcript.ts';
import { apply, checkVersion } from './fold.ts';
import { recordSchema } from './records.ts';
import { emptyState, FORMAT_VERSION, ROOT, type State, stateSchema } from './state.ts';
import { threadOf, workersOf } from './views.ts';

/** A session's state as plain JSON. */
export type Snapshot = State;

const exportSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  sessionId: z.string(),
  records: z.array(recordSchema).min(1),
  inbox: z.array(z.object({ key: z.string(), command: commandSchema })),
});

/** A session's whole journal as plain JSON. */
export type SessionExport = z.infer<typeof exportSchema>;

function damaged(what: string, cause: string): never {
  throw new AgentError('invalid_snapshot', `The ${what} is damaged: ${cause}`);
}

function parse<T>(schema: z.ZodType<T>, data: unknown, what: string): T {
  if (typeof data === 'string') {
    throw new AgentError('invalid_snapshot', `The ${what} is text. Pass it through JSON.parse first.`);
  }
  if (isRecord(data)) checkVersion(data.version);
  return viaJson(parseOrThrow(schema, data, 'invalid_snapshot', `The ${what} is damaged`));
}

/** Checks what a schema cannot: that calls pair with results, and that workers form a tree. Counts the threads. */
function checkThread(state: State, key: string, what: string): number {
  const { messages, reply, view, measured } = threadOf(state, key);
  const calls = reply?.calls ?? [];
  const problem = transcriptProblem(
    messages,
    calls.map((call) => call.id),
  );
  if (problem) damaged(what, problem);
  if (Math.max(view.from, measured.messages) > messages.length) damaged(what, 'messages are missing');
  if (calls.length > 0 && calls.every((call) => call.result)) damaged(what, 'a finished step is still open');

  let threads = 1;
  for (const worker of calls.flatMap(workersOf)) {
    if (threadOf(state, worker).parent?.thread !== key)
      damaged(what, `worker ${worker} has the wrong parent`);
    threads += checkThread(state, worker, what);
  }
  return threads;
}

function checkState(state: State, what: string): void {
  if (threadOf(state).parent || checkThread(state, ROOT, what) !== Object.keys(state.threads).length) {
    damaged(what, 'a worker belongs to no call');
  }
}

/** Checks a snapshot from outside, and returns a private copy. */
export function parseSnapshot(data: unknown): State {
  const state = parse(stateSchema, data, 'snapshot');
  checkState(state, 'snapshot');
  return state;
}

/** Checks an export from outside, and returns a private copy with its fold. */
export function parseExport(data: unknown): SessionExport & { state: State } {
  const parsed = parse(exportSchema, data, 'export');
  const state = emptyState(parsed.sessionId);

  for (const record of parsed.records) {
    const follows =
      record.type === 'checkpoint'
        ? record.position > state.position
        : record.position === state.position + 1;
    if (!follows) damaged('export', `record ${record.position} follows record ${state.position}`);
    apply(state, record);
  }
  if (state.sessionId !== parsed.sessionId)
    damaged('export', `its records are those of "${state.sessionId}"`);
  checkState(state, 'export');
  return { ...parsed, state };
}

/** Whether `later` grew out of `earlier`, which must be at a point of rest. */
export function descendsFrom(later: State, earlier: State): boolean {
  const mark = earlier.lineage.at(-1);
  return mark !== undefined && mark.startsWith(`${earlier.position}:`) && later.lineage.includes(mark);
}
