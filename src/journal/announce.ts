import { type AgentEvent, type EventBody, SEQ_STRIDE } from '../core/events.ts';
import { copyJson } from '../core/json.ts';
import { describeContent, textOf } from '../core/messages.ts';
import { asksWhileRunning, callsOf } from './fold-calls.ts';
import { apply, queuedOf } from './fold.ts';
import type { JournalRecord, RecordOf } from './records.ts';
import { type Call, ROOT, type State, type Thread } from './state.ts';
import {
  callOf,
  messagesOf,
  openCalls,
  pathOf,
  pausedOutcome,
  pendingOf,
  replyOf,
  threadOf,
  toPending,
} from './views.ts';

function closed({ request, id }: Call, input?: unknown): EventBody[] {
  const edit = input === undefined ? {} : { input: copyJson(input) };
  return request ? [{ type: 'request_closed', id: request.id, toolCallId: id, ...edit }] : [];
}

/** Spending and requests are announced from every depth. */
function fromAnyThread(state: State, thread: Thread, record: JournalRecord): EventBody[] {
  switch (record.type) {
    case 'usage_added':
      return [{ type: 'usage', ...record.usage }];
    case 'model_responded':
      return record.finish === 'interrupted' ? [] : [{ type: 'usage', ...record.usage }];
    case 'recovered':
      return openCalls(state).flatMap(({ call }) => (asksWhileRunning(call) ? closed(call) : []));
    case 'call_answered':
      return closed(
        callOf(thread, record.callId),
        'input' in record.answer ? record.answer.input : undefined,
      );
    case 'call_started':
    case 'call_finished':
      return closed(callOf(thread, record.callId));
    case 'call_parked': {
      const call = callOf(thread, record.callId);
      const request = toPending(state, record.thread ?? ROOT, call, record.request);
      const opened: EventBody =
        request.kind === 'question'
          ? { ...request, type: 'input_required', content: request.description }
          : { ...request, type: request.kind === 'external' ? 'external_required' : 'approval_required' };
      return [...closed(call), opened];
    }
    default:
      return [];
  }
}

function fromWorker(state: State, thread: Thread, record: JournalRecord): EventBody[] {
  if (!thread.parent) return [];
  const { callId: toolCallId, index: workerIdx, summary } = thread.parent;
  const worker = { toolCallId, workerIdx, path: pathOf(state, record.thread ?? ROOT) };
  const step = { ...worker, type: 'subagent_event', summary } as const;

  switch (record.type) {
    case 'model_responded':
      return callsOf(record).map((call, index) => ({
        ...step,
        eventType: 'worker_tool_call',
        content: call.tool,
        summary: record.calls[index]?.summary || summary,
        success: true,
      }));
    case 'call_finished': {
      const { tool } = callOf(thread, record.callId);
      return [
        { ...step, eventType: 'worker_tool_result', content: tool, success: record.status === 'success' },
      ];
    }
    case 'reply_ended':
      return [{ ...worker, type: 'worker_done', success: record.ending.status === 'done' }];
    default:
      return [];
  }
}

function fromResponse(record: RecordOf<'model_responded'>): EventBody[] {
  const { message, finish, durationMs } = record;
  const end: EventBody = {
    type: 'model_call_end',
    messageId: message.id,
    model: message.origin?.model ?? '',
    finish,
    durationMs,
    text: textOf(message.content),
    reasoning: textOf(message.content, 'reasoning'),
  };
  const calls = callsOf(record).map(({ id, tool, input }, index): EventBody => {
    const { summary = '', workerSummaries = [] } = record.calls[index] ?? {};
    return {
      type: 'tool_call',
      content: summary || tool,
      tool,
      toolCallId: id,
      input: copyJson(input),
      summary,
      workerSummaries: [...workerSummaries],
    };
  });
  return [end, ...calls];
}

function fromEnding(thread: Thread, { ending }: RecordOf<'reply_ended'>): EventBody[] {
  const end: EventBody = {
    type: 'reply_end',
    outcome: copyJson({ ...ending, usage: replyOf(thread).usage }),
  };
  if (ending.status === 'done') return [{ type: 'response', content: ending.text }, end];
  if (ending.status === 'interrupted') return [end];
  return [{ type: 'error', content: ending.error.message, code: ending.error.code }, end];
}

function fromRoot(state: State, thread: Thread, record: JournalRecord): EventBody[] {
  switch (record.type) {
    case 'checkpoint':
      return [{ type: 'restored', messages: messagesOf(record.state), pending: pendingOf(record.state) }];
    case 'command_settled': {
      const { key, messageId, refusal } = record;
      if (!refusal) return [{ type: 'accepted', key, messageId }];
      return [{ type: 'refused', key, content: refusal.message, code: refusal.code }];
    }
    case 'message_queued': {
      const { id: messageId, content, kind } = record.message;
      if (!thread.reply && thread.queue.length === 0) return [];
      return [
        { type: 'message_queued', messageId, content: describeContent(content), steering: kind !== 'reply' },
      ];
    }
    case 'message_delivered': {
      const content = describeContent(queuedOf(thread, record.id).content);
      return [{ type: 'message_delivered', messageId: record.id, content }];
    }
    case 'reply_started': {
      const content = describeContent(queuedOf(thread, record.messageId).content);
      return [{ type: 'reply_start', messageId: record.messageId, content }];
    }
    case 'model_responded':
      return fromResponse(record);
    case 'retry_scheduled': {
      const { attempt, until } = record.retry;
      const delayMs = Math.max(0, until - record.at);
      return [{ type: 'retry', content: record.reason, attempt, delayMs, fallback: attempt === 1 }];
    }
    case 'compacted': {
      const { summary = '', from, error } = record;
      return [{ type: 'compaction', content: summary, messagesCompacted: from - thread.view.from, error }];
    }
    case 'call_finished': {
      const { callId: toolCallId, status } = record;
      const { tool } = callOf(thread, toolCallId);
      const content = describeContent(record.content);
      return [{ type: 'tool_result', content, toolCallId, tool, isError: status !== 'success', status }];
    }
    case 'paused':
      return [{ type: 'paused', outcome: pausedOutcome(state, ROOT, record.status) }];
    case 'reply_ended':
      return fromEnding(thread, record);
    default:
      return [];
  }
}

/**
 * Folds a record and returns the events that announce it. Durable events come from here alone, so a live
 * reader and one that replays the journal see the same.
 */
export function applyAndAnnounce(state: State, record: JournalRecord): AgentEvent[] {
  const thread = threadOf(state, record.thread);
  const own = thread.parent ? fromWorker(state, thread, record) : fromRoot(state, thread, record);
  const shared = fromAnyThread(state, thread, record);
  const bodies = record.type === 'model_responded' ? [...own, ...shared] : [...shared, ...own];

  const replyBefore = threadOf(state).reply?.id;
  apply(state, record);
  const replyId = threadOf(state).reply?.id ?? replyBefore ?? '';

  const first = record.position * SEQ_STRIDE;
  return bodies.map((body, index) =>
    Object.assign(body, {
      sessionId: state.sessionId,
      replyId,
      seq: first + index,
      at: record.at,
      durable: true as const,
    }),
  );
}
