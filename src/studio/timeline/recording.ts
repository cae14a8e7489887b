import { type AgentEvent, positionOf } from '../../core/events.ts';
import { emptyView, type EventView, type MessageView } from '../../core/timeline-view.ts';
import { reduceEvents } from '../../core/timeline.ts';

/** A view is kept for every so many events, so scrubbing folds no more than these. */
const CHECKPOINT_EVERY = 500;

/** A point that the timeline can show. */
export interface Step {
  /** `user`, or the state that gives it its colour. */
  kind: string;
  label: string;
  detail: string;
  durationMs?: number;
  inputTokens?: number | null;
  outputTokens?: number | null;
  at: number;
  /** The journal position, and how many events there are up to its end. */
  position: number;
  end: number;
}

/** The durable events of a session, as steps to scrub through. It only grows. */
export class Recording {
  readonly steps: Step[] = [];
  readonly #events: AgentEvent[] = [];
  readonly #checkpoints: EventView[] = [emptyView];
  #replyAt = 0;
  /** When the calls of this step could last begin: after the response, or after a pause. */
  #callsAt = 0;
  #pausedAt: number | undefined;

  /** Takes the next event. Live events and repeats leave no trace. */
  add(event: AgentEvent): void {
    if (!event.durable || event.seq <= (this.#events.at(-1)?.seq ?? -1)) return;
    const end = this.#events.push(event);
    const position = positionOf(event);

    const described = this.#describe(event);
    if (described) this.steps.push({ ...described, at: event.at, position, end });

    const step = this.steps.at(-1);
    if (step?.position !== position) return;
    step.end = end;
    if (event.type === 'tool_call') step.detail ||= event.tool;
    if (event.type === 'usage')
      Object.assign(step, { inputTokens: event.inputTokens, outputTokens: event.outputTokens });
  }

  /** The session as it was after a step. */
  viewAt({ end }: Step): EventView {
    let view = emptyView;
    let from = 0;
    for (let index = 1; from + CHECKPOINT_EVERY <= end; index++, from += CHECKPOINT_EVERY) {
      view = this.#checkpoints[index] ??= reduceEvents(
        view,
        this.#events.slice(from, from + CHECKPOINT_EVERY),
      );
    }
    return reduceEvents(view, this.#events.slice(from, end));
  }

  #describe(event: AgentEvent): Pick<Step, 'kind' | 'label' | 'detail' | 'durationMs'> | undefined {
    const { at } = event;
    switch (event.type) {
      case 'restored':
        this.#replyAt = this.#callsAt = at;
        this.#pausedAt = event.pending.length > 0 ? at : undefined;
        return { kind: 'idle', label: 'Restored', detail: `${event.messages.length} messages` };
      case 'reply_start':
        this.#replyAt = at;
        return { kind: 'user', label: 'Message', detail: event.content };
      case 'message_delivered':
        return { kind: 'user', label: 'Message', detail: event.content };
      case 'model_call_end':
        this.#callsAt = at;
        return { kind: 'reasoning', label: 'Model', detail: event.text, durationMs: event.durationMs };
      case 'retry':
        return { kind: 'error', label: 'Retry', detail: event.content, durationMs: event.delayMs };
      case 'compaction':
        return { kind: 'compacting', label: 'Compacted', detail: `${event.messagesCompacted} messages` };
      case 'tool_result': {
        const kind = event.isError ? event.status : 'acting';
        return { kind, label: event.tool, detail: event.content, durationMs: at - this.#callsAt };
      }
      case 'paused': {
        const { outcome } = event;
        const detail = 'pending' in outcome ? outcome.pending.map(({ tool }) => tool).join(', ') : '';
        this.#pausedAt = at;
        return { kind: outcome.status, label: 'Paused', detail };
      }
      case 'request_closed': {
        if (this.#pausedAt === undefined) return undefined;
        const durationMs = at - this.#pausedAt;
        this.#pausedAt = undefined;
        this.#callsAt = at;
        return { kind: 'user', label: 'Resumed', detail: 'after waiting', durationMs };
      }
      case 'reply_end': {
        const { status } = event.outcome;
        return { kind: status, label: 'Reply', detail: status, durationMs: at - this.#replyAt };
      }
      default:
        return undefined;
    }
  }
}

/** The id to fork at, to keep a message and the results that it has so far. A notice is in no conversation. */
export function forkPointOf(message: MessageView): string | undefined {
  if (message.role !== 'assistant') return message.role === 'user' ? message.id : undefined;
  if (!message.text && !message.reasoning && message.calls.length === 0) return undefined;

  // Results are stored in call order, so one that follows an open call cannot be kept.
  const open = message.calls.findIndex((call) => call.result === undefined);
  const last = (open < 0 ? message.calls : message.calls.slice(0, open)).at(-1);
  return last ? `${last.id}:result` : message.id;
}
