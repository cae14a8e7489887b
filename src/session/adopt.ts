import { AgentError } from '../core/errors.ts';
import { canonicalJson } from '../core/json.ts';
import type { Store } from '../core/store.ts';
import type { JournalRecord } from '../journal/records.ts';
import { descendsFrom } from '../journal/snapshot.ts';
import type { State } from '../journal/state.ts';
import { statusOf } from '../journal/views.ts';
import { Replica, storeError } from './replica.ts';

const LEASE_MS = 30_000;

/** Runs `job` under a session's lease. It is a `conflict` if the session is running. */
export async function withLease(
  store: Store,
  sessionId: string,
  job: (lease: { epoch: number; position: number }) => Promise<unknown>,
): Promise<void> {
  try {
    const lease = await store.acquire(sessionId, LEASE_MS);
    if (!lease) throw new AgentError('conflict', `Session "${sessionId}" is running`);
    try {
      await job(lease);
    } finally {
      await store.release(sessionId, lease.epoch);
    }
  } catch (error) {
    throw storeError(error);
  }
}

/** Appends records whose fold is `state`, provided that the session is at position `from`. */
export function implant(
  store: Store,
  state: State,
  records: readonly JournalRecord[],
  from = 0,
): Promise<void> {
  return withLease(store, state.sessionId, async ({ epoch, position }) => {
    if (position !== from)
      throw new AgentError('conflict', `The store already has a session "${state.sessionId}"`);
    const status = statusOf(state);
    await store.append(state.sessionId, { position, epoch, records, status, consumed: [], release: true });
  });
}

/** The record that stands for a whole state. */
export function checkpointOf(state: State): JournalRecord {
  return { type: 'checkpoint', position: state.position, at: state.at, state };
}

/**
 * Makes the store agree with a snapshot, or throws a `conflict`. A store that lacks the session, or holds a
 * state that the snapshot grew out of, is brought up to it. `durable` is the part of the snapshot that had
 * been written when it was taken in mid-run.
 */
export async function adopt(
  store: Store,
  snapshot: State,
  durable?: { position: number; at: number },
): Promise<void> {
  const stored = await new Replica(store, snapshot.sessionId).view((state) => state);
  const { position, at } = stored;
  if (position === snapshot.position && canonicalJson(stored) === canonicalJson(snapshot)) return;

  const behind =
    position === 0 || descendsFrom(snapshot, stored) || (position === durable?.position && at === durable.at);
  if (position < snapshot.position && behind)
    return implant(store, snapshot, [checkpointOf(snapshot)], position);

  const how =
    position > snapshot.position
      ? 'has moved on since this snapshot was taken'
      : 'differs from this snapshot';
  throw new AgentError(
    'conflict',
    `Session "${snapshot.sessionId}" ${how} (position ${position} in the store, ${snapshot.position} in the snapshot)`,
  );
}
