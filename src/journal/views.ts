import { AgentError } from '../core/errors.ts';
import { copyJson } from '../core/json.ts';
import { type Message, toBlocks, type ToolMessage } from '../core/messages.ts';
import type { Outcome } from '../core/outcome.ts';
import type { PendingRequest, Request, WorkerPath } from '../core/requests.ts';
import type { SessionStatus } from '../core/store.ts';
import { keepHeadAndTail } from '../core/text.ts';
import { NO_USAGE } from '../core/usage.ts';
import { type Call, type Reply, ROOT, type State, type Thread, workerKey } from './state.ts';

function damaged(what: string): never {
  throw new AgentError(
    'invalid_snapshot',
    `The session's data is damaged: it refers to ${what} that it lacks`,
  );
}

/** A thread that must exist. */
export function threadOf(state: State, key: string = ROOT): Thread {
  return state.threads[key] ?? damaged('a conversation');
}

/** A reply that must be open. */
export function replyOf(thread: Thread): Reply {
  return thread.reply ?? damaged('a reply');
}

/** A call that must be in the current step. */
export function callOf(thread: Thread, callId: string): Call {
  return replyOf(thread).calls.find((call) => call.id === callId) ?? damaged('a tool call');
}

/** The thread keys of a call's workers, in order. */
export function workersOf(call: Call): string[] {
  return call.workers ? Array.from({ length: call.workers }, (_, index) => workerKey(call.id, index)) : [];
}

/** A thread and its ancestors, the root last. */
export function lineOf(state: State, key: string): Thread[] {
  const thread = threadOf(state, key);
  return thread.parent ? [thread, ...lineOf(state, thread.parent.thread)] : [thread];
}

/** The way from the root to a thread. */
export function pathOf(state: State, key: string): WorkerPath {
  return lineOf(state, key)
    .flatMap(({ parent }) => (parent ? [{ toolCallId: parent.callId, workerIdx: parent.index }] : []))
    .reverse();
}

/** Every call without a result in a thread and below it, in call order, each before its workers' calls. */
export function openCalls(state: State, key: string = ROOT): { key: string; call: Call }[] {
  const calls = threadOf(state, key).reply?.calls.filter((call) => !call.result) ?? [];
  return calls.flatMap((call) => [
    { key, call },
    ...workersOf(call).flatMap((inner) => openCalls(state, inner)),
  ]);
}

/** A call's request as users see it. It shares nothing with the state, so they may edit it. */
export function toPending(state: State, key: string, call: Call, request: Request): PendingRequest {
  const { tool, id: toolCallId, input, idempotencyKey } = call;
  return copyJson({ ...request, tool, toolCallId, input, idempotencyKey, path: pathOf(state, key) });
}

/** What waits for an answer in a thread and below it. */
export function pendingOf(state: State, from: string = ROOT): PendingRequest[] {
  return openCalls(state, from).flatMap(({ key, call }) =>
    call.request ? [toPending(state, key, call, call.request)] : [],
  );
}

/** The model would otherwise take the result for that of its own input, or try that input again. */
function editNote(input: unknown): ToolMessage['content'] {
  return toBlocks(
    `\n[The user changed this call's input to ${keepHeadAndTail(JSON.stringify(input), 2000)}]`,
  );
}

/** The results that a step has so far, as messages in call order. */
export function resultsOf(calls: readonly Call[]): ToolMessage[] {
  const messages: ToolMessage[] = [];
  for (const { id, providerId, tool, result, edited, input } of calls) {
    if (!result) continue;
    const content = edited ? [...result.content, ...editNote(input)] : result.content;
    messages.push({
      id: `${id}:result`,
      role: 'tool',
      toolCallId: id,
      providerId,
      tool,
      status: result.status,
      content,
    });
  }
  return messages;
}

/** The root conversation, with the results of an unfinished step. */
export function messagesOf(state: State): Message[] {
  const { messages, reply } = threadOf(state);
  return copyJson([...messages, ...resultsOf(reply?.calls ?? [])]);
}

/** The status under which a store lists the session. */
export function statusOf(state: State): SessionStatus {
  const { reply, queue, compaction, last } = threadOf(state);
  if (reply) return reply.paused ?? 'running';
  if (queue.length > 0 || compaction) return 'running';
  return last?.ending.status ?? 'idle';
}

/** The outcome of a thread whose reply waits. */
export function pausedOutcome(state: State, key: string, status: 'asking' | 'submitted'): Outcome {
  return { status, pending: pendingOf(state, key), usage: { ...replyOf(threadOf(state, key)).usage } };
}

/** Where the session last stopped. Undefined while it runs, and before its first reply. */
export function outcomeOf(state: State): Outcome | undefined {
  const { reply, last } = threadOf(state);
  if (reply) return reply.paused && pausedOutcome(state, ROOT, reply.paused);
  return last && copyJson({ ...last.ending, usage: last.usage });
}

/** The outcome of a run that this process left before its reply ended. */
export function closedOutcome(state: State): Outcome {
  const message = 'The agent closed before the reply ended. Resume the session.';
  return {
    status: 'failed',
    error: { code: 'closed', message },
    usage: threadOf(state).reply?.usage ?? NO_USAGE,
  };
}

/** Where a session stopped, for a command that did not itself lead to a pause or an end. */
export function restingOutcome(state: State): Outcome {
  if (statusOf(state) === 'running') return closedOutcome(state);
  return outcomeOf(state) ?? { status: 'done', text: '', reason: 'completed', usage: NO_USAGE };
}
