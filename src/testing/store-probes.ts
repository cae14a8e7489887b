import type { Awaitable } from '../core/awaitable.ts';
import { errorInfo } from '../core/errors.ts';
import { canonicalJson } from '../core/json.ts';
import type { Append, InboxItem, Lease, Store } from '../core/store.ts';
import { keepHeadAndTail } from '../core/text.ts';

/** A lease that no check outlives. */
export const LONG_MS = 600_000;
const PATIENCE_MS = 20_000;

/** Throws, naming `what`, unless the two are equal as JSON. */
export function same(actual: unknown, expected: unknown, what: string): void {
  const [got, wanted] = [actual, expected].map((value) => canonicalJson(value) ?? 'undefined');
  if (got === wanted) return;
  throw new Error(`${what}: expected ${keepHeadAndTail(wanted!, 300)}, got ${keepHeadAndTail(got!, 300)}`);
}

/** Waits for a condition. */
export async function until(what: string, holds: () => Awaitable<boolean>): Promise<void> {
  for (let waited = 0; !(await holds()); waited += 10) {
    if (waited > PATIENCE_MS) throw new Error(`Gave up waiting until ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

/** How a write ended: `written`, or its error's code. */
export const endOf = (work: Promise<unknown>): Promise<string> =>
  work.then(
    () => 'written',
    (error) => errorInfo(error).code,
  );

/** An inbox item. */
export const item = (key: string, message = 'hello'): InboxItem => ({
  key,
  command: { type: 'send', message },
});

/** A journal record. */
export const record = (position: number, text = 'text'): { position: number; text: string } => ({
  position,
  text,
});

/** Starts `work` many times at once. */
export const times = <T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, (_, index) => work(index)));

/** The lease on a session, and a way to append under it. */
export interface Writer extends Lease {
  append(change?: Partial<Append>): Promise<InboxItem[]>;
}

/** Takes a lease that must be free. */
export async function take(store: Store, id: string, ttlMs = LONG_MS): Promise<Writer> {
  const lease = await store.acquire(id, ttlMs);
  if (!lease) throw new Error('A free lease was refused');

  const writer: Writer = {
    ...lease,
    async append(change) {
      const { epoch, position } = writer;
      const plain = {
        records: [record(position + 1)],
        status: 'running' as const,
        consumed: [],
        release: false,
      };
      const append = { epoch, position, ...plain, ...change };
      const waiting = await store.append(id, append);
      writer.position = append.records.at(-1)?.position ?? position;
      return waiting;
    },
  };
  return writer;
}

/** Takes a lease and waits until it has run out. */
export async function takeAndOutlive(store: Store, id: string): Promise<Writer> {
  const writer = await take(store, id, 1);
  await until('the lease has run out', async () => !(await store.info(id))?.lease);
  return writer;
}
