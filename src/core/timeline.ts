import { type AgentEvent, type EventOf, positionOf } from './events.ts';
import { describeContent, textOf } from './messages.ts';
import type { SessionStatus } from './store.ts';
import {
  addCall,
  closeRequest,
  finishCall,
  followWorker,
  markRunning,
  newCall,
  openRequest,
  setPending,
} from './timeline-calls.ts';
import { type DraftView, emptyView, type EventView, type NoticeView, ViewEditor } from './timeline-view.ts';
import { addUsage } from './usage.ts';

const NO_DRAFT: DraftView = { text: '', reasoning: '', calls: [] };

function work(view: EventView, state: 'reasoning' | 'acting'): void {
  view.status = 'running';
  view.state = state;
  view.outcome = view.error = undefined;
}

function rest(view: EventView, status: SessionStatus): void {
  view.status = view.state = status;
  view.draft = view.retry = undefined;
}

function addNotice(editor: ViewEditor, { seq, at }: AgentEvent, kind: NoticeView['kind'], text = ''): void {
  editor.messages.push({ role: 'notice', id: `notice:${seq}`, seq, at, kind, text });
}

function deliver(editor: ViewEditor, event: EventOf<'reply_start' | 'message_delivered'>): void {
  const { messageId: id, content: text, seq, at } = event;
  editor.view.queued = editor.view.queued.filter((message) => message.id !== id);
  editor.messages.push({ role: 'user', id, seq, at, text });
}

function stream(view: EventView, change: (draft: DraftView) => Partial<DraftView>): void {
  const draft = view.draft ?? NO_DRAFT;
  view.draft = { ...draft, ...change(draft) };
  view.retry = undefined;
}

function streamCall(view: EventView, id: string, tool: string, delta: string, note?: string): void {
  stream(view, ({ calls }) => {
    const call = calls.find((each) => each.id === id);
    const next = { id, tool, arguments: (call?.arguments ?? '') + delta, note: note ?? call?.note ?? '' };
    return { calls: call ? calls.with(calls.indexOf(call), next) : [...calls, next] };
  });
}

function endResponse(editor: ViewEditor, event: EventOf<'model_call_end'>): void {
  const { messageId: id, seq, at, text, reasoning, model, durationMs } = event;
  editor.view.draft = editor.view.retry = undefined;
  editor.messages.push({ role: 'assistant', id, seq, at, text, reasoning, calls: [], model, durationMs });
}

function count(editor: ViewEditor, event: EventOf<'usage'>): void {
  const { inputTokens, outputTokens, cacheReadTokens = null, cacheCreationTokens = null } = event;
  if (event.estimated) return stream(editor.view, () => ({ outputTokens: outputTokens ?? 0 }));

  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens };
  editor.view.usage = addUsage(editor.view.usage, usage);
  // What workers and summaries spend comes from other records than the response's own.
  const last = editor.view.messages.at(-1);
  if (last && positionOf(last) === positionOf(event)) editor.changeStep(() => ({ usage }));
}

function endReply(editor: ViewEditor, event: EventOf<'reply_end'>): void {
  const { outcome } = event;
  if (outcome.status === 'interrupted') addNotice(editor, event, 'interrupted');
  if (outcome.status === 'done' && outcome.reason !== 'completed') addNotice(editor, event, outcome.reason);

  editor.view.pending = [];
  editor.view.outcome = outcome;
  rest(editor.view, outcome.status);
}

function restore(editor: ViewEditor, { messages, pending, seq, at }: EventOf<'restored'>): void {
  Object.assign(editor.view, emptyView, { outcome: undefined, error: undefined });
  editor.messages.length = 0;

  for (const message of messages) {
    const { id, content } = message;
    if (message.role === 'tool') {
      const result = describeContent(message.content);
      editor.changeCall(message.toolCallId, () => ({ state: message.status, result }));
    } else if (message.role === 'assistant') {
      const calls = message.content.flatMap((block) =>
        block.type === 'tool_call' ? [newCall(block.id, block.name, block.input)] : [],
      );
      const said = { text: textOf(content), reasoning: textOf(content, 'reasoning') };
      editor.messages.push({
        role: 'assistant',
        id,
        seq,
        at,
        ...said,
        calls,
        model: message.origin?.model ?? '',
      });
    } else if (!message.hint) {
      editor.messages.push({ role: 'user', id, seq, at, text: describeContent(message.content) });
    }
  }

  setPending(editor, pending);
  const waits = pending.some(({ kind }) => kind !== 'external') ? 'asking' : 'submitted';
  rest(editor.view, pending.length > 0 ? waits : 'idle');
}

function apply(editor: ViewEditor, event: AgentEvent): void {
  const { view } = editor;
  switch (event.type) {
    case 'token':
      return stream(view, ({ text }) => ({ text: text + event.content }));
    case 'reasoning':
      return stream(view, ({ reasoning }) => ({ reasoning: reasoning + event.content }));
    case 'tool_call_delta':
      return streamCall(view, event.toolCallId, event.tool, event.content);
    case 'tool_communication':
      if (event.source === 'tool') return markRunning(editor, event.toolCallId, event.content);
      return streamCall(view, event.toolCallId, event.toolName, '', event.content);
    case 'model_call_start':
      view.draft = NO_DRAFT;
      return;
    case 'model_call_end':
      return endResponse(editor, event);
    case 'usage':
      return count(editor, event);
    case 'retry': {
      const { content: reason, attempt, delayMs, fallback } = event;
      view.draft = undefined;
      view.retry = { reason, attempt, delayMs, fallback };
      return;
    }
    case 'compaction':
      view.draft = view.retry = undefined;
      view.state = view.status === 'running' ? 'reasoning' : view.status;
      if (event.error) return addNotice(editor, event, 'error', `Compaction failed: ${event.error}`);
      return addNotice(editor, event, 'compaction', event.content);

    case 'state':
      if (!event.toolCallId) view.state = event.state;
      else if (event.state === 'running' || event.state === 'delegating')
        markRunning(editor, event.toolCallId);
      return;
    case 'tool_call':
      work(view, 'acting');
      return addCall(editor, event);
    case 'tool_result':
      finishCall(editor, event);
      if (view.state === 'interrupting') return;
      return work(
        view,
        editor.step?.calls.some((call) => call.result === undefined) ? 'acting' : 'reasoning',
      );
    case 'subagent_event':
    case 'worker_done':
      return followWorker(editor, event);
    case 'approval_required':
    case 'input_required':
    case 'external_required':
      return openRequest(editor, event);
    case 'request_closed':
      if (view.status !== 'running') work(view, 'acting');
      return closeRequest(editor, event);

    case 'message_queued':
      view.queued = [...view.queued, { id: event.messageId, text: event.content, steering: event.steering }];
      return;
    case 'message_delivered':
      return deliver(editor, event);
    case 'reply_start':
      work(view, 'reasoning');
      return deliver(editor, event);
    case 'paused':
      if ('pending' in event.outcome) setPending(editor, event.outcome.pending);
      view.outcome = event.outcome;
      return rest(view, event.outcome.status);
    case 'response':
      if (event.content && event.content !== editor.step?.text)
        addNotice(editor, event, 'response', event.content);
      return;
    case 'reply_end':
      return endReply(editor, event);
    case 'restored':
      return restore(editor, event);

    case 'error':
      view.error = { code: event.code, message: event.content };
      // A store that fails cannot record its failure, so that error is no part of the conversation.
      return event.durable ? addNotice(editor, event, 'error', event.content) : rest(view, 'failed');
    case 'refused':
      view.error = { code: event.code, message: event.content };
      return;
    case 'accepted':
      view.error = undefined;
      return;
  }
}

/**
 * Folds events into what a UI shows, starting from `emptyView`. It changes neither argument. At every pause
 * and end, a live stream and a replay of its durable events give the same messages. Pass a history as one
 * list, which takes linear time.
 */
export function reduceEvents(view: EventView, events: AgentEvent | readonly AgentEvent[]): EventView {
  const editor = new ViewEditor(view);
  for (const event of 'type' in events ? [events] : events) {
    if (event.seq <= editor.view.seq) continue;
    apply(editor, event);
    if (event.durable) editor.view.seq = event.seq;
  }
  return editor.view;
}
