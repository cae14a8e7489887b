import { AgentError } from '../core/errors.ts';
import { viaJson } from '../core/json.ts';
import { textOf, toBlocks, type UserMessage } from '../core/messages.ts';
import { addUsage, NO_USAGE } from '../core/usage.ts';
import { applyToCall, asksWhileRunning, callsOf } from './fold-calls.ts';
import type { JournalRecord, RecordOf } from './records.ts';
import { FORMAT_VERSION, type Queued, ROOT, safeKey, type State, type Thread } from './state.ts';
import { lineOf, openCalls, replyOf, threadOf } from './views.ts';

const LINEAGE_LENGTH = 100;

/** Throws for data that a newer release wrote. */
export function checkVersion(version: unknown): void {
  if (typeof version !== 'number' || version <= FORMAT_VERSION) return;
  throw new AgentError(
    'unsupported_version',
    `This session has format version ${version}, and this release reads up to ${FORMAT_VERSION}. Upgrade agentchart.`,
  );
}

/** The queued message with this id. */
export function queuedOf(thread: Thread, id: string): Queued {
  const queued = thread.queue.find((message) => message.id === id);
  if (!queued)
    throw new AgentError('invalid_snapshot', `The session's data is damaged: no message ${id} is queued`);
  return queued;
}

function dequeue(thread: Thread, id: string): Queued {
  const queued = queuedOf(thread, id);
  thread.queue = thread.queue.filter((message) => message !== queued);
  return queued;
}

/** A new user message makes the last response, and any output in it, no longer the answer. */
function addUserMessage(thread: Thread, message: Omit<UserMessage, 'role'>): void {
  thread.messages.push({ role: 'user', ...message });
  if (!thread.reply) return;
  thread.reply.step = undefined;
  thread.reply.output = undefined;
}

function spend(state: State, key: string, record: RecordOf<'usage_added' | 'model_responded'>): void {
  const { usage, cost = 0 } = record;
  const tokens = 'tokens' in record ? record.tokens : (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
  state.usage = addUsage(state.usage, usage);
  for (const { reply } of lineOf(state, key)) {
    if (!reply) continue;
    reply.usage = addUsage(reply.usage, usage);
    reply.tokens += tokens;
    reply.cost += cost;
  }
}

function setScratch(thread: Thread, changes: RecordOf<'scratch_set'>['changes'] = []): void {
  for (const { key, value } of changes) {
    if (value === undefined) delete thread.scratch[safeKey(key)];
    else thread.scratch[safeKey(key)] = value;
  }
}

function startReply(thread: Thread, { id, messageId, screening }: RecordOf<'reply_started'>): void {
  const queued = dequeue(thread, messageId);
  if (!screening) addUserMessage(thread, { id: messageId, content: queued.content });
  thread.reply = {
    id,
    screening: screening && queued,
    iteration: 0,
    text: '',
    calls: [],
    answered: [],
    badOutputs: [],
    garbled: 0,
    overflows: 0,
    usage: NO_USAGE,
    tokens: 0,
    cost: 0,
    runningMs: 0,
  };
}

function respond(thread: Thread, record: RecordOf<'model_responded'>): void {
  const { message, finish } = record;
  const reply = replyOf(thread);
  if (message.content.length > 0) thread.messages.push(message);
  if (finish !== 'interrupted') thread.measured = { tokens: record.tokens, messages: thread.messages.length };
  thread.retry = undefined;

  reply.calls = callsOf(record);
  reply.text = textOf(message.content);
  reply.iteration++;
  reply.overflows = 0;
  reply.garbled = reply.calls.some((call) => call.problem) ? reply.garbled + 1 : 0;
  if (reply.wrapUp) reply.wrapUp.rounds++;

  const reasonedOnly = !reply.text && message.content.length > 0;
  reply.step = { finish, made: reply.calls.length > 0 ? 'calls' : reasonedOnly ? 'reasoning' : 'answer' };
}

function applyToThread(state: State, thread: Thread, record: JournalRecord): void {
  switch (record.type) {
    case 'session_created':
      return checkVersion(record.version);
    case 'checkpoint':
      checkVersion(record.state.version);
      Object.assign(state, { mode: undefined }, viaJson(record.state));
      return;
    case 'recovered':
      for (const { call } of openCalls(state)) if (asksWhileRunning(call)) call.request = undefined;
      return;
    case 'rested':
      state.lineage = [...state.lineage.slice(1 - LINEAGE_LENGTH), `${record.position}:${record.mark}`];
      return;
    case 'command_settled':
      state.commands[safeKey(record.key)] = { position: record.position, refusal: record.refusal };
      return;
    case 'mode_set':
      state.mode = record.mode;
      if (thread.reply) thread.reply.paused = undefined; // What waits is judged again.
      return;
    case 'scratch_set':
      return setScratch(thread, record.changes);
    case 'usage_added':
      return spend(state, record.thread ?? ROOT, record);

    case 'message_queued':
      thread.queue.push(record.message);
      return;
    case 'message_delivered':
      return addUserMessage(thread, { id: record.id, content: dequeue(thread, record.id).content });
    case 'message_screened': {
      const reply = replyOf(thread);
      addUserMessage(thread, {
        id: reply.screening?.id ?? `${reply.id}:${record.position}`,
        content: record.content,
      });
      reply.screening = undefined;
      return;
    }
    case 'hint_added':
      return addUserMessage(thread, { id: record.id, content: toBlocks(record.text), hint: true });

    case 'reply_started':
      return startReply(thread, record);
    case 'wrap_up_started':
      replyOf(thread).wrapUp = { limit: record.limit, rounds: 0 };
      return;
    case 'output_accepted':
      replyOf(thread).output = { value: record.value };
      return;
    case 'output_rejected':
      replyOf(thread).badOutputs.push(record.problem);
      return;
    case 'interrupt_requested':
      Object.assign(replyOf(thread), { interrupt: record.reason, paused: undefined });
      return;
    case 'paused':
      Object.assign(replyOf(thread), { paused: record.status, answered: [] });
      return;
    case 'reply_ended':
      thread.last = { ending: record.ending, usage: replyOf(thread).usage };
      thread.reply = thread.retry = undefined;
      if (thread.compaction === 'overflow') thread.compaction = undefined;
      return;

    case 'model_responded':
      respond(thread, record);
      return spend(state, record.thread ?? ROOT, record);
    case 'retry_scheduled':
      thread.retry = record.retry;
      return;
    case 'compaction_requested':
      thread.compaction = record.reason;
      if (record.reason === 'overflow') replyOf(thread).overflows++;
      return;
    case 'compacted':
      if (record.from > thread.view.from) thread.measured = { tokens: 0, messages: record.from };
      thread.view = { from: record.from, summary: record.summary ?? thread.view.summary };
      thread.compaction = thread.retry = undefined;
      return;

    case 'call_finished':
      setScratch(thread, record.changes);
      return applyToCall(state, thread, record);
    case 'call_parked':
    case 'call_answered':
    case 'call_started':
      return applyToCall(state, thread, record);

    default: {
      const { type }: { type: string } = record;
      throw new AgentError(
        'unsupported_version',
        `This release does not know "${type}" records. Upgrade agentchart.`,
      );
    }
  }
}

/** Folds one record into the state, in place. Records and messages are never changed, so they can be shared. */
export function apply(state: State, record: JournalRecord): void {
  const running = threadOf(state).reply;
  if (running && !running.paused && record.type !== 'recovered') {
    running.runningMs += Math.max(0, record.at - state.at);
  }

  applyToThread(state, threadOf(state, record.thread), record);
  state.position = record.position;
  state.at = record.at;
}
