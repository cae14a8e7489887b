import { z } from 'zod';
import type { Command } from './commands.ts';
import type { AgentEvent } from './events.ts';

/** `running` also covers a session that a crash left unfinished: its lease has then run out. */
export const sessionStatusSchema = z.enum([
  'idle',
  'running',
  'asking',
  'submitted',
  'done',
  'interrupted',
  'failed',
]);
export type SessionStatus = z.infer<typeof sessionStatusSchema>;

/** A journal record: JSON, of which a store reads only `position`. Positions grow, and may skip. */
export interface StoredRecord {
  readonly position: number;
}

/** What a store knows of a session without reading its journal. */
export interface SessionInfo {
  id: string;
  status: SessionStatus;
  /** Of the last record; 0 when there is none. */
  position: number;
  /** Of the last append, in milliseconds since 1970. */
  updatedAt: number;
  /** Set while a lease is in force, by the store's clock. `until` moves with every renewal. */
  lease?: { epoch: number; until: number };
}

/** A command that waits for whoever holds or next takes the lease. */
export interface InboxItem {
  key: string;
  command: Command;
}

/** The right to write one session. */
export interface Lease {
  /** Differs from that of every earlier lease on this id, even if the session was deleted since. */
  epoch: number;
  position: number;
  /** What waits in the inbox, oldest first. */
  inbox: InboxItem[];
}

/** One atomic, durable write. */
export interface Append {
  /** The position that the journal must be at. */
  position: number;
  /** The lease that must be the latest, and not released. It may have run out if nobody took it over. */
  epoch: number;
  /** May be empty. */
  records: readonly StoredRecord[];
  status: SessionStatus;
  /** Inbox keys that these records settle. */
  consumed: readonly string[];
  /** Gives up the lease in the same write. */
  release: boolean;
}

/** Which sessions to list. They come most recently updated first. */
export interface ListQuery {
  status?: SessionStatus;
  /** 100 by default. */
  limit?: number;
  /** The last entry of the page before. */
  after?: Pick<SessionInfo, 'id' | 'updatedAt'>;
}

/** What a watcher hears. Signals are hints: they may be lost or repeated, and readers also poll. */
export type StoreSignal = { type: 'appended' } | { type: 'posted' } | { type: 'live'; events: AgentEvent[] };

/** Where journals live. `storeConformance` in `agentchart/testing` checks an implementation. */
export interface Store {
  /** The records past position `after`, in order. None for an unknown session. */
  read(sessionId: string, after?: number): Promise<readonly StoredRecord[]>;
  /** Undefined for a session with no record, no lease in force and no waiting inbox item. */
  info(sessionId: string): Promise<SessionInfo | undefined>;
  /** Only sessions that have records. */
  list(query?: ListQuery): Promise<SessionInfo[]>;
  /** Removes journal, inbox and lease. A holder's next append is a `conflict`. */
  delete(sessionId: string): Promise<void>;

  /** Takes the lease, or returns undefined while another is in force. The session need not exist. */
  acquire(sessionId: string, ttlMs: number): Promise<Lease | undefined>;
  /** Extends the lease. False once it was released or taken over. */
  renew(sessionId: string, epoch: number, ttlMs: number): Promise<boolean>;
  /** Gives up the lease, if it is still this one. */
  release(sessionId: string, epoch: number): Promise<void>;
  /**
   * Rejects with a `conflict` `AgentError`, writing nothing, unless position and epoch both hold. Resolves
   * with what still waits in the inbox. A concurrent `post` is either in that list or finds this write done.
   */
  append(sessionId: string, append: Append): Promise<InboxItem[]>;

  /** Adds to the inbox, durably and without the lease. False if the key was ever posted to this session. */
  post(sessionId: string, item: InboxItem): Promise<boolean>;
  /** What waits in the inbox, oldest first. */
  inbox(sessionId: string): Promise<InboxItem[]>;

  /**
   * Tells of a session's changes until the returned function is called. Without it, readers only poll. A
   * listener with `live: false` has no use for live events, so a store may spare it those.
   */
  watch?(sessionId: string, listener: (signal: StoreSignal) => void, wants?: { live: boolean }): () => void;
  /** Passes an event that is not journalled to watchers in other processes, in order and best effort. */
  publish?(sessionId: string, event: AgentEvent): void;
  /** Frees connections. It is for whoever made the store to call. */
  close?(): Promise<void>;
}
