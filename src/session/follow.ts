import { type AgentEvent, positionOf } from '../core/events.ts';
import type { SessionInfo } from '../core/store.ts';
import { applyAndAnnounce } from '../journal/announce.ts';
import { apply } from '../journal/fold.ts';
import type { JournalRecord } from '../journal/records.ts';
import { emptyState, type State } from '../journal/state.ts';
import { Channel } from './channel.ts';
import type { Engine } from './engine.ts';
import { pollInterval, watch } from './lease.ts';
import { deletedError, readJournal, type Replica } from './replica.ts';

/** Events that may wait for one reader. Past this it reads the journal again, and loses the live ones. */
const MAX_BACKLOG = 10_000;

/** Folds a whole journal, and yields each record past a position with its events and the state after it. */
export function* replay(
  sessionId: string,
  records: readonly JournalRecord[],
  after: number,
): Generator<{ record: JournalRecord; events: AgentEvent[]; state: State }> {
  const state = emptyState(sessionId);
  for (const record of records) {
    if (record.position > after) yield { record, events: applyAndAnnounce(state, record), state };
    else apply(state, record);
  }
}

/** The durable events past a position, from the store. */
export async function history({ store, sessionId }: Replica, after: number): Promise<AgentEvent[]> {
  return [...replay(sessionId, await readJournal(store, sessionId), after)].flatMap(({ events }) => events);
}

/**
 * Keeps a replica up to date with other processes until the returned function is called. `polled` is told of
 * each look at the store. A store that cannot be reached is simply asked again.
 */
export function track(
  replica: Replica,
  polled: (info: SessionInfo | undefined) => void = () => {},
): () => void {
  const { store, sessionId } = replica;
  let looking = false;
  let again = false;

  async function look(): Promise<void> {
    again = looking;
    if (looking || replica.writer) return;
    looking = true;
    try {
      const info = await store.info(sessionId);
      if (replica.stale || (info?.position ?? 0) !== replica.state.position)
        await replica.inTurn(() => replica.catchUp());
      polled(info);
    } catch {
      // The next look may work.
    }
    looking = false;
    if (again) void look();
  }

  const timer = setInterval(() => void look(), pollInterval(store));
  const unwatch = watch(store, sessionId, { live: true }, (signal) => {
    if (replica.writer) return;
    if (signal.type === 'appended') void look();
    if (signal.type === 'live') for (const event of signal.events) replica.relay(event).catch(() => {});
  });
  void look();

  return () => {
    clearInterval(timer);
    unwatch?.();
  };
}

async function* replayThenListen(
  replica: Replica,
  start: Promise<number>,
  first: Channel<AgentEvent>,
  resubscribe: () => Channel<AgentEvent> | undefined,
): AsyncGenerator<AgentEvent> {
  const after = await start;
  let seq = -1;
  const isNew = (event: AgentEvent): boolean =>
    event.seq > seq && (!event.durable || positionOf(event) > after);

  for (let channel: typeof first | undefined = first; channel; channel = resubscribe()) {
    const from = Math.max(after, positionOf({ seq }) - 1);
    const position = await replica.view((state) => state.position);
    for (const source of [position > from ? await history(replica, from) : [], channel]) {
      for await (const event of source) {
        if (!isNew(event)) continue;
        seq = event.seq;
        yield event;
      }
    }
  }
}

/** The durable events past `after`, then everything as it happens. Without `after`, it starts from now. */
export function follow(
  driver: { engine: Engine; replica: Replica },
  { after, signal }: { after?: number; signal?: AbortSignal },
): AsyncIterableIterator<AgentEvent> {
  const { engine, replica } = driver;
  let channel = new Channel<AgentEvent>();
  let stopped = false;
  const start = after === undefined ? replica.view((state) => state.position) : Promise.resolve(after);
  start.catch(() => {}); // The reader meets this error at its first `next`.

  const untrack = track(replica);
  const unlisten = replica.listen(
    (event) => (channel.size < MAX_BACKLOG ? channel.push(event) : void channel.return()),
    () => end({ error: deletedError(replica) }),
  );

  /** The reader still gets what waits. This also keeps the driver, which the session's handles share, alive. */
  function end(ending?: { error: unknown }): void {
    if (stopped) return;
    stopped = true;
    untrack();
    unlisten();
    driver.engine.followers.delete(end);
    signal?.removeEventListener('abort', stop);
    channel.end(ending);
  }
  function stop(): void {
    end();
    void channel.return();
  }

  engine.followers.add(end);
  signal?.addEventListener('abort', stop);
  if (signal?.aborted || engine.closed) stop();

  const events = replayThenListen(replica, start, channel, () =>
    stopped ? undefined : (channel = new Channel()),
  );
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () =>
      events.next().catch((error: unknown) => {
        stop();
        throw error;
      }),
    return() {
      stop();
      return events.return(undefined);
    },
  };
}
