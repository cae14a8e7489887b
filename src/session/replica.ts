import { AgentError, messageOf } from '../core/errors.ts';
import { type AgentEvent, positionOf, SEQ_STRIDE } from '../core/events.ts';
import type { Store } from '../core/store.ts';
import { applyAndAnnounce } from '../journal/announce.ts';
import { apply } from '../journal/fold.ts';
import type { JournalRecord } from '../journal/records.ts';
import { emptyState, type State } from '../journal/state.ts';

/** Anything that a store threw, as an `AgentError`. */
export function storeError(cause: unknown): AgentError {
  if (cause instanceof AgentError) return cause;
  return new AgentError('store_failed', `The store failed: ${messageOf(cause)}`, { cause });
}

/** A session's records past a position. They are the engine's own, so they are not validated again. */
export async function readJournal(
  store: Store,
  sessionId: string,
  after = 0,
): Promise<readonly JournalRecord[]> {
  try {
    return (await store.read(sessionId, after)) as readonly JournalRecord[];
  } catch (error) {
    throw storeError(error);
  }
}

/** The error for those who were following a session that is no more. */
export function deletedError({ sessionId }: Replica): AgentError {
  return new AgentError('not_found', `Session "${sessionId}" was deleted`);
}

/** This process's copy of one session: its fold, and its events in order for whoever listens. */
export class Replica {
  readonly store: Store;
  readonly sessionId: string;
  state: State;
  /** Set while a writer here holds the lease. The fold then runs ahead of the store by what is staged. */
  writer: { commit(): Promise<void> } | undefined;
  /** The fold holds records that the store may lack, so it must be read anew. */
  stale = false;

  readonly #listeners = new Map<(event: AgentEvent) => void, (() => void) | undefined>();
  #queue: Promise<unknown> = Promise.resolve();
  #lastSeq = -1;
  /** The text of the current response so far. Null once a writer here has streamed any, as it streams all. */
  #streamed: string | null = '';

  constructor(store: Store, sessionId: string, state: State = emptyState(sessionId)) {
    this.store = store;
    this.sessionId = sessionId;
    this.state = state;
  }

  /** Calls `listener` with every event until the returned function is called, and `gone` on a deletion. */
  listen(listener: (event: AgentEvent) => void, gone?: () => void): () => void {
    this.#listeners.set(listener, gone);
    return () => this.#listeners.delete(listener);
  }

  /** Gives an event to the listeners, unless it or a later one has been given already. */
  broadcast(event: AgentEvent): void {
    if (event.seq <= this.#lastSeq) return;
    if (event.type === 'token') this.#noteToken(event.content);
    else if (event.type === 'model_call_start') this.#streamed = '';
    else if (event.type === 'model_call_end') this.#completeTokens(event);

    this.#lastSeq = event.seq;
    for (const listener of this.#listeners.keys()) listener(event);
  }

  /** Takes a live event from another process, after the records that came before it. */
  relay(event: AgentEvent): Promise<void> {
    return this.inTurn(async () => {
      if (positionOf(event) > this.state.position) await this.catchUp();
      if (positionOf(event) === this.state.position) this.broadcast(event);
    });
  }

  /** Runs `job` after those before it, so that reading the store never overlaps with taking the lease. */
  inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(job);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Takes a view of the current state, and resolves with it once all that it shows is durable. */
  async view<T>(take: (state: State) => T): Promise<T> {
    const { taken, durable } = await this.inTurn(async () => {
      await this.catchUp();
      return { taken: take(this.state), durable: this.writer?.commit() };
    });
    await durable;
    return taken;
  }

  /** Folds what others have written. Call it in turn. */
  async catchUp(): Promise<void> {
    if (this.writer) return;

    // The last known record is read again: if it differs, the session was deleted or replaced.
    const { position, at } = this.state;
    let records = this.stale ? [] : await readJournal(this.store, this.sessionId, Math.max(0, position - 1));
    if (this.stale || (position > 0 && (records[0]?.position !== position || records[0].at !== at))) {
      records = await readJournal(this.store, this.sessionId);
      if (this.#replacedBy(records)) this.#startOver();
      this.state = emptyState(this.sessionId);
    }

    this.stale = true;
    for (const record of records) {
      if (record.position <= this.state.position) continue;
      const heard = this.#listeners.size > 0 && (record.position + 1) * SEQ_STRIDE > this.#lastSeq;
      if (heard) for (const event of applyAndAnnounce(this.state, record)) this.broadcast(event);
      else apply(this.state, record);
    }
    this.stale = false;
  }

  /** Whether a journal that had to be read anew is not the one whose events were given out. */
  #replacedBy(records: readonly JournalRecord[]): boolean {
    if (this.stale) return (records.at(-1)?.position ?? 0) < positionOf({ seq: this.#lastSeq });
    return records[0]?.type !== 'checkpoint' || records[0].position <= this.state.position;
  }

  #startOver(): void {
    this.#lastSeq = -1;
    for (const gone of this.#listeners.values()) gone?.();
  }

  #noteToken(content: string): void {
    this.#streamed = this.writer || this.#streamed === null ? null : this.#streamed + content;
  }

  /** Text that was not streamed here, because of middleware or because it ran elsewhere, comes as one token. */
  #completeTokens({
    text,
    sessionId,
    replyId,
    seq,
    at,
  }: Extract<AgentEvent, { type: 'model_call_end' }>): void {
    const streamed = this.#streamed;
    if (streamed !== null && text.length > streamed.length && text.startsWith(streamed)) {
      this.broadcast({
        type: 'token',
        content: text.slice(streamed.length),
        sessionId,
        replyId,
        seq: seq - 1,
        at,
      });
    }
    this.#streamed = '';
  }
}
