import { type AgentEvent, positionOf } from '../core/events.ts';
import type { SessionInfo } from '../core/store.ts';
import { applyAndAnnounce } from '../journal/announce.ts';
import { apply } from '../journal/fold.ts';
import { emptyState } from '../journal/state.ts';
import { Channel } from './channel.ts';
import { pollInterval } from './lease.ts';
import { readJournal, type Replica } from './replica.ts';

/** Events that may wait for one reader. Past this it reads the journal again, and loses the live ones. */
const MAX_BACKLOG = 10_000;

/** The durable events past a position, from the store. */
export async function history({ store, sessionId }: Replica, after: number): Promise<AgentEvent[]> {
  const state = emptyState(sessionId);
  const events: AgentEvent[] = [];
  for (const record of await readJournal(store, sessionId)) {
    if (record.position > after) events.push(...applyAndAnnounce(state, record));
    else apply(state, record);
  }
  return events;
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
  const unwatch = store.watch?.(sessionId, (signal) => {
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
  replica: Replica,
  { after, signal }: { after?: number; signal?: AbortSignal },
): AsyncIterableIterator<AgentEvent> {
  let channel = new Channel<AgentEvent>();
  let stopped = false;
  const start = after === undefined ? replica.view((state) => state.position) : Promise.resolve(after);
  start.catch(() => {}); // The reader meets this error at its first `next`.

  const untrack = track(replica);
  const unlisten = replica.listen((event) => {
    if (channel.size < MAX_BACKLOG) channel.push(event);
    else void channel.return();
  });

  function stop(): void {
    if (stopped) return;
    stopped = true;
    untrack();
    unlisten();
    signal?.removeEventListener('abort', stop);
    void channel.return();
  }
  if (signal?.aborted) stop();
  else signal?.addEventListener('abort', stop);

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
