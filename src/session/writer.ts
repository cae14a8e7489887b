import { deferred } from '../core/awaitable.ts';
import { AgentError } from '../core/errors.ts';
import { type AgentEvent, type EventBody, positionOf, SEQ_STRIDE } from '../core/events.ts';
import { newId } from '../core/ids.ts';
import type { InboxItem, Lease } from '../core/store.ts';
import { applyAndAnnounce } from '../journal/announce.ts';
import type { JournalRecord, RecordBody } from '../journal/records.ts';
import { FORMAT_VERSION, ROOT } from '../journal/state.ts';
import { statusOf } from '../journal/views.ts';
import { keepLease } from './lease.ts';
import { type Replica, storeError } from './replica.ts';

/** What a writer tells its owner. */
export interface WriterListener {
  inbox(items: readonly InboxItem[]): void;
  failed(error: AgentError): void;
}

/**
 * The one writer of a session, for the length of one lease. A record takes effect in the fold at once and is
 * written with the next commit. Its events, and all events after them, are held back until it is durable.
 */
export class Writer {
  /** The position and time of the last record that is known to be in the store. */
  durable: { position: number; at: number };

  readonly #replica: Replica;
  readonly #epoch: number;
  readonly #openedAt: number;
  readonly #listener: WriterListener;
  readonly #stopKeeping: () => void;
  #staged: JournalRecord[] = [];
  #consumed: string[] = [];
  #outbox: AgentEvent[] = [];
  #seq = 0;
  /** The root's open reply, kept at hand for each token. */
  #replyId = '';
  /** Settles when what is staged now has been written. */
  #next = deferred();
  #scheduled = false;
  #flushing: Promise<void> = Promise.resolve();
  #releasing = false;
  #failure: AgentError | undefined;

  constructor(replica: Replica, lease: Lease, leaseMs: number, listener: WriterListener) {
    const { position, at } = replica.state;
    this.durable = { position, at };
    this.#replica = replica;
    this.#epoch = lease.epoch;
    this.#openedAt = position;
    this.#listener = listener;
    this.#stopKeeping = keepLease(replica, lease.epoch, leaseMs, {
      inbox: (items) => listener.inbox(items),
      lost: () =>
        this.abandon(new AgentError('conflict', `Another process took over session "${replica.sessionId}"`)),
    });
    replica.writer = this;
  }

  /** Whether records may still be staged. */
  get open(): boolean {
    return !this.#releasing && !this.#failure;
  }

  /** Stages a record. */
  record(body: RecordBody, thread: string = ROOT): void {
    if (!this.open)
      throw this.#failure ?? new AgentError('internal', 'A record was staged without the lease');
    const { state } = this.#replica;
    if (state.position === 0 && body.type !== 'session_created') {
      this.record({ type: 'session_created', version: FORMAT_VERSION });
    }

    const record: JournalRecord = { position: state.position + 1, at: Date.now(), ...body };
    if (thread !== ROOT) record.thread = thread;
    const events = applyAndAnnounce(state, record);
    this.#staged.push(record);
    this.#outbox.push(...events);
    this.#seq = record.position * SEQ_STRIDE + events.length;
    this.#replyId = state.threads[ROOT]?.reply?.id ?? '';
  }

  /** Removes an inbox item with the next commit. */
  consume(key: string): void {
    this.#consumed.push(key);
  }

  /** Emits an event that is not journalled. Before this writer's first record there is no `seq` to give it. */
  live(body: EventBody): void {
    if (this.#seq === 0 || this.#failure) return;

    const { sessionId } = this.#replica;
    const replyId = this.#replyId;
    const seq = this.#seq++;
    const at = Date.now();
    // A literal is several times cheaper than a merge, and this runs for every token.
    const event: AgentEvent =
      body.type === 'token' || body.type === 'reasoning'
        ? { type: body.type, content: body.content, sessionId, replyId, seq, at }
        : Object.assign(body, { sessionId, replyId, seq, at });

    if (positionOf(event) > this.durable.position) this.#outbox.push(event);
    else this.#emit(event);
  }

  /** Resolves when what is staged has been written, without asking for that. */
  written(): Promise<void> {
    if (this.#failure) return this.#next.promise;
    return this.#staged.length + this.#consumed.length > 0 ? this.#next.promise : this.#flushing;
  }

  /** Writes what is staged, together with whatever else is staged before the write begins. */
  commit(): Promise<void> {
    const written = this.written();
    if (written === this.#next.promise && !this.#scheduled && !this.#failure) {
      this.#scheduled = true;
      this.#flushing.then(
        () => this.#flush(),
        () => {},
      );
    }
    return written;
  }

  /** Writes what is staged and gives up the lease in the same write. */
  async release(): Promise<void> {
    const { store, sessionId, state } = this.#replica;
    if (state.position > this.#openedAt) this.record({ type: 'rested', mark: newId('').slice(-8) });
    this.#releasing = true;
    this.#stopKeeping();
    if (this.#staged.length + this.#consumed.length > 0) return this.commit();

    try {
      await this.#flushing;
      this.#replica.writer = undefined;
      await store.release(sessionId, this.#epoch);
      this.#listener.inbox(await store.inbox(sessionId));
    } catch (error) {
      this.abandon(storeError(error));
    }
  }

  /** Stops for good, dropping what is staged. Resolves when the lease has been let go, as far as it can be. */
  abandon(error: AgentError): void {
    if (this.#failure) return;
    this.#failure = error;
    this.#stopKeeping();
    this.#outbox = [];
    this.#next.reject(error);

    const replica = this.#replica;
    replica.stale = true;
    if (replica.writer === this) replica.writer = undefined;
    // If the store cannot be reached, the lease runs out by itself.
    const letGo = (): Promise<void> => replica.store.release(replica.sessionId, this.#epoch);
    replica.inTurn(() => this.#flushing.then(letGo, letGo)).catch(() => {});
    this.#listener.failed(error);
  }

  async #flush(): Promise<void> {
    if (this.#failure) return;
    const { store, sessionId, state } = this.#replica;
    const { position, at } = state;
    const write = {
      position: this.durable.position,
      epoch: this.#epoch,
      records: this.#staged,
      status: statusOf(state),
      consumed: this.#consumed,
      release: this.#releasing,
    };
    const batch = this.#next;
    this.#flushing = batch.promise;
    this.#next = deferred();
    this.#staged = [];
    this.#consumed = [];
    this.#scheduled = false;

    try {
      const inbox = await store.append(sessionId, write);
      if (this.#failure) throw this.#failure;
      this.durable = { position, at };
      if (write.release) this.#replica.writer = undefined;
      this.#emitDurable();
      this.#listener.inbox(inbox);
      batch.resolve();
    } catch (error) {
      this.abandon(storeError(error));
      batch.reject(this.#failure);
    }
  }

  #emitDurable(): void {
    // One at a time: a listener may cause further events, which must queue behind these.
    const durable = this.durable;
    this.durable = { ...durable, position: 0 };
    let sent = 0;
    for (let event; (event = this.#outbox[sent]) && positionOf(event) <= durable.position; sent++)
      this.#emit(event);
    this.#outbox = this.#outbox.slice(sent);
    this.durable = durable;
  }

  #emit(event: AgentEvent): void {
    this.#replica.broadcast(event);
    try {
      if (!event.durable) this.#replica.store.publish?.(event.sessionId, event);
    } catch {
      // Live events reach other processes as best they can.
    }
  }
}
