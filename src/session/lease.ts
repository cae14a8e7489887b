import { AgentError } from '../core/errors.ts';
import type { InboxItem, Store, StoreSignal } from '../core/store.ts';

/** How often a store is asked for news: often if it has no `watch`, and seldom in case a signal was lost. */
export function pollInterval(store: Store): number {
  return store.watch ? 1000 : 100;
}

/** `store.watch`, where there is one and it works. Signals are only hints, as every watcher also polls. */
export function watch(
  store: Store,
  sessionId: string,
  wants: { live: boolean },
  listener: (signal: StoreSignal) => void,
): (() => void) | undefined {
  try {
    return store.watch?.(sessionId, listener, wants);
  } catch {
    return undefined;
  }
}

/** Resolves after `ms`, or rejects when `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', stop);
      resolve();
    }, ms);
    if (signal?.aborted) stop();
    else signal?.addEventListener('abort', stop, { once: true });
  });
}

/** Renews a lease and looks out for inbox items, until the returned function is called. */
export function keepLease(
  { store, sessionId }: { store: Store; sessionId: string },
  epoch: number,
  leaseMs: number,
  listener: { inbox(items: InboxItem[]): void; lost(): void },
): () => void {
  let kept = true;
  let renewedAt = Date.now();

  // A failed look or renewal is not fatal: the next may work, and every write is fenced in any case.
  async function lookAtInbox(): Promise<void> {
    const items = await store.inbox(sessionId).catch(() => []);
    if (kept) listener.inbox(items);
  }

  async function tick(): Promise<void> {
    if (Date.now() - renewedAt >= leaseMs / 4) {
      renewedAt = Date.now();
      const held = await store.renew(sessionId, epoch, leaseMs).catch(() => true);
      if (!held && kept) return listener.lost();
    }
    await lookAtInbox();
  }

  const timer = setInterval(() => void tick(), Math.min(leaseMs / 4, pollInterval(store)));
  const unwatch = watch(store, sessionId, { live: false }, ({ type }) => {
    if (type === 'posted') void lookAtInbox();
  });

  return () => {
    if (!kept) return;
    kept = false;
    clearInterval(timer);
    unwatch?.();
  };
}

/** Waits for the lease of a dead process to run out. False once its holder writes or renews, and so is alive. */
export async function outwaitLease(store: Store, sessionId: string, signal: AbortSignal): Promise<boolean> {
  const first = await store.info(sessionId);
  for (let info = first; info?.lease;) {
    await sleep(25, signal);
    info = await store.info(sessionId);
    const renewed = info?.lease && info.lease.until !== first?.lease?.until;
    if (renewed || info?.position !== first?.position) return false;
  }
  return true;
}

/** The refusal to recover a session whose holder is alive. */
export function runningElsewhere({ sessionId }: { sessionId: string }): AgentError {
  return new AgentError('conflict', `Session "${sessionId}" is running in another process`);
}
