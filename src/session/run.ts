import { deferred } from '../core/awaitable.ts';
import { AgentError } from '../core/errors.ts';
import { type AgentEvent, type EventBody, positionOf, SEQ_STRIDE } from '../core/events.ts';
import type { Outcome } from '../core/outcome.ts';
import type { Run } from './api.ts';
import { Channel } from './channel.ts';

/** The pieces of tools' progress that are kept for a reader that has fallen behind. */
const KEPT_PROGRESS = 1000;

function isProgress(event: AgentEvent): boolean {
  return event.type === 'tool_communication' && event.source === 'tool';
}

/** Picks one command's events out of a session's, and ends at the pause or end that follows from it. */
export class RunTracker {
  /** What the caller gets. */
  readonly run: Run;
  /** Whether the command has been taken, here or elsewhere. */
  taken = false;
  finished = false;

  readonly #sessionId: string;
  readonly #observe: (news: AgentEvent | Outcome) => void;
  readonly #events = new Channel<AgentEvent>();
  readonly #result = deferred<Outcome>();
  readonly #accepted = deferred();
  readonly #cleanups: (() => void)[] = [];
  /** The `seq` of the latest pieces of progress. */
  #progress: number[] = [];
  #read = false;
  #after = 0;
  /** While the command's message waits for its own reply to start. */
  #awaited: string | undefined;
  #last: AgentEvent | undefined;
  /** The outcome, while the lease is still being given up. */
  #reached: Outcome | undefined;

  /** `observe` hears of the requests and outcomes that the run shows. */
  constructor(sessionId: string, observe: (news: AgentEvent | Outcome) => void = () => {}) {
    this.#sessionId = sessionId;
    this.#observe = observe;
    this.run = {
      result: this.#result.promise,
      accepted: this.#accepted.promise,
      [Symbol.asyncIterator]: () => this.#reader(),
    };
  }

  /** Calls `cleanup` when the run is over. */
  until(cleanup: () => void): void {
    if (this.finished) cleanup();
    else this.#cleanups.push(cleanup);
  }

  /** The command is durable. */
  acknowledge(): void {
    this.#accepted.resolve();
  }

  /** The run's events are those past position `after`, from the start of this message's reply if it has one. */
  begin(after: number, messageId: string | undefined): void {
    this.taken = true;
    this.#after = after;
    this.#awaited = messageId;
  }

  /**
   * Takes the session's next event. While `leased`, a pause or an end does not finish the run yet: a caller
   * who exits on the result must leave no lease behind.
   */
  take(event: AgentEvent, leased = false): void {
    if (this.#reached && event.durable) this.#settle(this.#reached);
    if (this.#reached) return;
    if (!this.taken || this.finished || positionOf(event) <= this.#after) return;
    if (this.#awaited !== undefined && event.type !== 'paused') {
      if (event.type !== 'reply_start' || event.messageId !== this.#awaited) return;
      this.#awaited = undefined;
    }
    if (event.type === 'accepted' || event.type === 'refused') return;

    this.#last = event;
    if (event.durable) this.#observe(event);
    this.#events.push(event);
    if (isProgress(event) && this.#progress.push(event.seq) === 2 * KEPT_PROGRESS) this.#dropOldProgress();
    if (event.type !== 'paused' && event.type !== 'reply_end') return;
    if (leased) this.#reached = event.outcome;
    else this.#settle(event.outcome);
  }

  /** The session came to rest, or failed, without a pause or an end in this run's events. */
  finish(outcome: Outcome): void {
    if (this.finished) return;
    if (this.#reached) return this.#settle(this.#reached);
    const broken = outcome.status === 'failed' && outcome.error;
    if (broken) {
      this.#accepted.reject(new AgentError(broken.code, broken.message));
      this.#push({ type: 'error', content: broken.message, code: broken.code });
    }
    this.#settle(outcome);
  }

  refuse(error: unknown): void {
    if (this.finished) return;
    this.#accepted.reject(error);
    this.#result.reject(error);
    this.#events.end({ error });
    this.#close();
  }

  /** Two readers would each get some of the events. A later one can only say that nobody is reading. */
  #reader(): AsyncIterator<AgentEvent> {
    const first = !this.#read;
    this.#read = true;
    if (first) return this.#events;

    const error = new AgentError('invalid_input', 'A run can be read once. Use session.events() for more.');
    return { next: () => Promise.reject(error), return: () => this.#events.return() };
  }

  #dropOldProgress(): void {
    this.#progress = this.#progress.slice(-KEPT_PROGRESS);
    const [oldest = 0] = this.#progress;
    this.#events.retain((event) => event.seq >= oldest || !isProgress(event));
  }

  /** No record stands behind this event, so its `seq` falls just after the one before. */
  #push(body: EventBody): void {
    const seq = (this.#last?.seq ?? (this.#after + 1) * SEQ_STRIDE - 1) + 0.5;
    this.#events.push({
      ...body,
      sessionId: this.#sessionId,
      replyId: this.#last?.replyId ?? '',
      seq,
      at: Date.now(),
    });
  }

  #settle(outcome: Outcome): void {
    this.#observe(outcome);
    this.#accepted.resolve();
    this.#result.resolve(outcome);
    this.#events.end();
    this.#close();
  }

  #close(): void {
    this.finished = true;
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }
}
