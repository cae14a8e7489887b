import { canonicalJson } from '../core/json.ts';
import { toBlocks, type ToolCallBlock } from '../core/messages.ts';
import type { RecordOf } from './records.ts';
import { type Call, emptyThread, ROOT, type State, type Thread, workerKey } from './state.ts';
import { callOf, replyOf, resultsOf, threadOf, workersOf } from './views.ts';

/** A narrated call's input as its tool gets it. */
export function withoutNarration(input: ToolCallBlock['input']): unknown {
  const { summary: _summary, communication: _communication, ...plain } = input;
  return plain;
}

/** The calls that a response opens, in the order of the record's own `calls`. */
export function callsOf({ message, calls }: RecordOf<'model_responded'>): Call[] {
  const blocks = message.content.filter((block): block is ToolCallBlock => block.type === 'tool_call');

  return blocks.map(({ id, providerId, name, input }, index) => {
    const { parallel = false, readOnly, problem, summary } = calls[index] ?? {};
    return {
      parallel,
      readOnly,
      problem,
      id,
      providerId,
      tool: name,
      input: summary === undefined ? input : withoutNarration(input),
      idempotencyKey: id,
      starts: 0,
    };
  });
}

/** Whether a request is a question that a running tool asked. It dies with the process that runs the tool. */
export function asksWhileRunning(call: Call): boolean {
  return call.request?.kind === 'question' && call.starts > 0;
}

function answer(state: State, call: Call, record: RecordOf<'call_answered'>): void {
  const { request } = call;
  if (!request) return;

  if (!asksWhileRunning(call)) call.answered = { kind: request.kind, answer: record.answer };
  call.request = undefined;
  replyOf(threadOf(state)).answered.push(request.id);

  if (record.answer.type !== 'approve') return;
  const { input = call.input } = record.answer;
  if (input !== call.input && canonicalJson(input) !== canonicalJson(call.input)) {
    Object.assign(call, { input, edited: true });
  }
  if (record.answer.remember) state.grants = [...new Set([...state.grants, ...request.rules])];
}

function start(state: State, call: Call, record: RecordOf<'call_started'>): void {
  call.starts++;
  call.workers = record.subtasks?.length;

  record.subtasks?.forEach(({ prompt, summary }, index) => {
    const key = workerKey(call.id, index);
    state.threads[key] = {
      ...emptyThread(),
      parent: { thread: record.thread ?? ROOT, callId: call.id, index, summary },
      queue: [{ id: key, kind: 'reply', content: toBlocks(prompt) }],
    };
  });
}

function dropWorkers(state: State, call: Call): void {
  for (const key of workersOf(call)) {
    for (const inner of state.threads[key]?.reply?.calls ?? []) dropWorkers(state, inner);
    delete state.threads[key];
  }
  call.workers = undefined;
}

function finish(state: State, thread: Thread, call: Call, record: RecordOf<'call_finished'>): void {
  call.result = { status: record.status, content: record.content };
  if (record.whole !== undefined) state.offloaded[call.id] = record.whole;
  dropWorkers(state, call);

  if (record.unknown) {
    state.unknown = [...state.unknown, { tool: call.tool, input: call.input }];
  } else if (call.starts > 0 && record.status === 'success' && state.unknown.length > 0) {
    // A person approved this repeat, and now its outcome is known.
    const settled = canonicalJson({ tool: call.tool, input: call.input });
    state.unknown = state.unknown.filter((entry) => canonicalJson(entry) !== settled);
  }

  const reply = replyOf(thread);
  if (reply.calls.every((sibling) => sibling.result)) {
    for (const message of resultsOf(reply.calls)) thread.messages.push(message);
    reply.calls = [];
  }
}

/** Folds a record about one call. */
export function applyToCall(
  state: State,
  thread: Thread,
  record: RecordOf<'call_parked' | 'call_answered' | 'call_started' | 'call_finished'>,
): void {
  const call = callOf(thread, record.callId);
  replyOf(threadOf(state)).paused = undefined;
  if (record.type === 'call_answered') return answer(state, call, record);

  call.answered = undefined;
  call.request = record.type === 'call_parked' ? record.request : undefined;
  if (record.type === 'call_started') start(state, call, record);
  if (record.type === 'call_finished') finish(state, thread, call, record);
}
