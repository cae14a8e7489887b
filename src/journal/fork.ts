import { AgentError } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import { viaJson } from '../core/json.ts';
import { toBlocks } from '../core/messages.ts';
import { type Call, emptyState, type Result, ROOT, type State, type Thread } from './state.ts';
import { messagesOf, openCalls, resultsOf, threadOf } from './views.ts';

const LEFT_BEHIND: Result = {
  status: 'interrupted',
  content: toBlocks(
    'The conversation was forked before this call had a result. It may have run in the original.',
  ),
};

/** Only a request that a person answers can be put again in a fork: nothing has started or been handed out. */
function canAskAgain(call: Call): boolean {
  return call.starts === 0 && !call.answered && call.request?.kind !== 'external';
}

/** The fork keeps the pause, under new request ids, or else closes the reply. */
function forkOpenReply(thread: Thread): void {
  const { reply } = thread;
  if (!reply) return;

  for (const call of reply.calls.filter((each) => !each.result)) {
    call.idempotencyKey = newId('call');
    call.workers = undefined;
    call.request = canAskAgain(call) && call.request ? { ...call.request, id: newId('req') } : undefined;
    if (!call.request) call.result = LEFT_BEHIND;
  }

  if (reply.calls.some((call) => call.request)) {
    Object.assign(reply, { paused: 'asking', interrupt: undefined });
    return;
  }
  thread.messages.push(...resultsOf(reply.calls));
  thread.reply = undefined;
}

/** Ends the conversation at a message. Calls whose results come later are closed, and count as unknown. */
function cutAt(fork: State, thread: Thread, parent: State, index: number): void {
  const messages = messagesOf(parent).slice(0, index + 1);
  const stepStart = messages.findLastIndex((message) => message.role !== 'tool');
  const results = messages.splice(stepStart + 1);

  for (const block of messages[stepStart]?.content ?? []) {
    if (block.type !== 'tool_call') continue;
    const { id, providerId, name: tool, input } = block;
    const kept = results.find((message) => message.role === 'tool' && message.toolCallId === id);
    if (!kept) fork.unknown.push({ tool, input });
    const left = {
      id,
      providerId,
      tool,
      input,
      idempotencyKey: id,
      parallel: false,
      starts: 0,
      result: LEFT_BEHIND,
    };
    messages.push(...(kept ? [kept] : resultsOf([left])));
  }

  if (thread.view.from > stepStart) thread.view = { from: 0 };
  Object.assign(thread, { messages, reply: undefined, measured: { tokens: 0, messages: thread.view.from } });
}

/**
 * The first state of a new session that has the conversation up to message `at`. Every call that is open in
 * the parent counts as unknown in the fork, so no rule lets the fork run it unasked.
 */
export function forkState(parent: State, sessionId: string, at?: string): State {
  const { mode, grants, unknown, offloaded } = parent;
  const fork: State = viaJson({ ...emptyState(sessionId), position: 1, mode, grants, unknown, offloaded });
  for (const { call } of openCalls(parent))
    fork.unknown.push(viaJson({ tool: call.tool, input: call.input }));

  const { messages, view, measured, reply, scratch } = threadOf(parent);
  const thread: Thread = viaJson({ messages, view, measured, reply, scratch, queue: [] });
  fork.threads[ROOT] = thread;

  const all = [...messages, ...resultsOf(reply?.calls ?? [])];
  const index = at === undefined ? all.length - 1 : all.findIndex((message) => message.id === at);
  if (index < 0 && at !== undefined) {
    throw new AgentError('not_found', `Session "${parent.sessionId}" has no message "${at}"`);
  }

  if (index === all.length - 1) forkOpenReply(thread);
  else cutAt(fork, thread, parent, index);
  return fork;
}
