import { AgentError } from '../core/errors.ts';
import type { InboxItem, SessionInfo, SessionStatus, Store, StoredRecord } from '../core/store.ts';
import { Watchers } from '../core/watchers.ts';

interface Entry {
  records: StoredRecord[];
  status: SessionStatus;
  updatedAt: number;
  lease?: { epoch: number; until: number } | undefined;
  inbox: InboxItem[];
  posted: Set<string>;
}

function positionOf(entry: Entry): number {
  return entry.records.at(-1)?.position ?? 0;
}

function isLeased({ lease }: Entry): boolean {
  return lease !== undefined && lease.until > Date.now();
}

function infoOf(id: string, entry: Entry): SessionInfo {
  const info = { id, status: entry.status, position: positionOf(entry), updatedAt: entry.updatedAt };
  return entry.lease && isLeased(entry) ? { ...info, lease: { ...entry.lease } } : info;
}

function newestFirst(a: Pick<SessionInfo, 'id' | 'updatedAt'>, b: typeof a): number {
  return b.updatedAt - a.updatedAt || Number(a.id < b.id) - Number(a.id > b.id);
}

/** The default store. It lasts as long as the process, and keeps each session until it is deleted. */
export function memoryStore(): Store {
  const entries = new Map<string, Entry>();
  const watchers = new Watchers();
  /** Those that want live events too. Usually there is none, and a token then costs nothing here. */
  const audience = new Watchers();
  let epochs = 0;

  function open(id: string): Entry {
    let entry = entries.get(id);
    if (!entry) {
      entry = { records: [], status: 'idle', updatedAt: Date.now(), inbox: [], posted: new Set() };
      entries.set(id, entry);
    }
    return entry;
  }

  function heldBy(id: string, epoch: number): Entry | undefined {
    const entry = entries.get(id);
    return entry?.lease?.epoch === epoch ? entry : undefined;
  }

  return {
    async read(id, after = 0) {
      const records = entries.get(id)?.records ?? [];
      return records.slice(records.findLastIndex((record) => record.position <= after) + 1);
    },

    async info(id) {
      const entry = entries.get(id);
      const exists = entry && (entry.records.length > 0 || entry.inbox.length > 0 || isLeased(entry));
      return exists ? infoOf(id, entry) : undefined;
    },

    async list({ status, limit = 100, after } = {}) {
      return Array.from(entries, ([id, entry]) => infoOf(id, entry))
        .filter((info) => info.position > 0 && (!status || info.status === status))
        .filter((info) => !after || newestFirst(after, info) < 0)
        .sort(newestFirst)
        .slice(0, limit);
    },

    async delete(id) {
      entries.delete(id);
    },

    async acquire(id, ttlMs) {
      const entry = open(id);
      if (isLeased(entry)) return undefined;

      entry.lease = { epoch: ++epochs, until: Date.now() + ttlMs };
      return { epoch: epochs, position: positionOf(entry), inbox: [...entry.inbox] };
    },

    async renew(id, epoch, ttlMs) {
      const entry = heldBy(id, epoch);
      if (entry) entry.lease = { epoch, until: Date.now() + ttlMs };
      return entry !== undefined;
    },

    async release(id, epoch) {
      const entry = heldBy(id, epoch);
      if (!entry) return;

      entry.lease = undefined;
      if (entry.records.length === 0 && entry.posted.size === 0) entries.delete(id);
    },

    async append(id, { position, epoch, records, status, consumed, release }) {
      const entry = heldBy(id, epoch);
      if (!entry || positionOf(entry) !== position) {
        throw new AgentError('conflict', `Session "${id}" has another writer`);
      }

      for (const record of records) entry.records.push(record);
      entry.status = status;
      entry.updatedAt = Date.now();
      if (consumed.length > 0) entry.inbox = entry.inbox.filter((item) => !consumed.includes(item.key));
      if (release) entry.lease = undefined;

      watchers.signal(id, { type: 'appended' });
      return [...entry.inbox];
    },

    async post(id, item) {
      const entry = open(id);
      if (entry.posted.has(item.key)) return false;

      entry.posted.add(item.key);
      entry.inbox.push(item);
      watchers.signal(id, { type: 'posted' });
      return true;
    },

    async inbox(id) {
      return [...(entries.get(id)?.inbox ?? [])];
    },

    watch(id, listener, { live } = { live: true }) {
      const stops = (live ? [watchers, audience] : [watchers]).map((each) => each.add(id, listener));
      return () => stops.forEach((stop) => stop());
    },

    publish(id, event) {
      if (audience.size > 0) audience.signal(id, { type: 'live', events: [event] });
    },
  };
}
