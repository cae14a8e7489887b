import { AgentError, type InboxItem, type SessionInfo, type Store, type StoredRecord } from 'agentchart';

/** All of a session but its records. Writing it is the commit: only then does a new batch of records count. */
interface Head extends SessionInfo {
  batches: number;
  inbox: InboxItem[];
  posted: string[];
}

function isLeased({ lease }: Head): boolean {
  return lease !== undefined && lease.until > Date.now();
}

function infoOf(head: Head): SessionInfo {
  const { id, status, position, updatedAt, lease } = head;
  return { id, status, position, updatedAt, ...(isLeased(head) ? { lease } : {}) };
}

function newestFirst(a: Pick<SessionInfo, 'id' | 'updatedAt'>, b: typeof a): number {
  return b.updatedAt - a.updatedAt || Number(a.id < b.id) - Number(a.id > b.id);
}

/** A store in `localStorage`, which holds about 5 MB. A Web Lock makes tabs take turns. */
export function localStore(name = 'agentchart'): Store {
  const headPrefix = `${name}:head:`;
  const headKey = (id: string): string => headPrefix + JSON.stringify(id);
  const batchKeys = ({ id, batches }: Head): string[] =>
    Array.from({ length: batches }, (_, index) => batchKey(id, index));
  const batchKey = (id: string, index: number): string => `${name}:batch:${index}:${JSON.stringify(id)}`;

  function load<T>(key: string, absent: T): T {
    return JSON.parse(localStorage.getItem(key) ?? 'null') ?? absent;
  }

  function save(key: string, value: unknown): void {
    localStorage.setItem(key, JSON.stringify(value));
  }

  function withHead<T>(
    id: string,
    job: (head: Head, change: (changes: Partial<Head>) => void) => T,
  ): Promise<T> {
    return navigator.locks.request(name, () => {
      const fresh: Head = {
        id,
        status: 'idle',
        position: 0,
        updatedAt: Date.now(),
        batches: 0,
        inbox: [],
        posted: [],
      };
      const head = load(headKey(id), fresh);
      return job(head, (changes) => save(headKey(id), Object.assign(head, changes)));
    });
  }

  return {
    read: (id, after = 0) =>
      withHead(id, (head) =>
        batchKeys(head)
          .flatMap((key) => load<StoredRecord[]>(key, []))
          .filter(({ position }) => position > after),
      ),

    info: (id) =>
      withHead(id, (head) =>
        head.position > 0 || head.inbox.length > 0 || isLeased(head) ? infoOf(head) : undefined,
      ),

    list: async ({ status, limit = 100, after } = {}) =>
      Object.keys(localStorage)
        .flatMap((key) => (key.startsWith(headPrefix) ? (load<Head | undefined>(key, undefined) ?? []) : []))
        .map(infoOf)
        .filter((info) => info.position > 0 && (!status || info.status === status))
        .filter((info) => !after || newestFirst(after, info) < 0)
        .sort(newestFirst)
        .slice(0, limit),

    delete: (id) =>
      withHead(id, (head) => {
        for (const key of [headKey(id), ...batchKeys(head)]) localStorage.removeItem(key);
      }),

    acquire: (id, ttlMs) =>
      withHead(id, (head, change) => {
        if (isLeased(head)) return undefined;

        const epoch = load(`${name}:epoch`, 0) + 1;
        save(`${name}:epoch`, epoch);
        change({ lease: { epoch, until: Date.now() + ttlMs } });
        return { epoch, position: head.position, inbox: head.inbox };
      }),

    renew: (id, epoch, ttlMs) =>
      withHead(id, (head, change) => {
        if (head.lease?.epoch !== epoch) return false;
        change({ lease: { epoch, until: Date.now() + ttlMs } });
        return true;
      }),

    release: (id, epoch) =>
      withHead(id, (head, change) => {
        if (head.lease?.epoch === epoch) change({ lease: undefined });
      }),

    append: (id, { position, epoch, records, status, consumed, release }) =>
      withHead(id, (head, change) => {
        if (head.lease?.epoch !== epoch || head.position !== position) {
          throw new AgentError('conflict', `Session "${id}" has another writer`);
        }

        save(batchKey(id, head.batches), records);
        change({
          status,
          position: records.at(-1)?.position ?? position,
          updatedAt: Date.now(),
          batches: head.batches + 1,
          inbox: head.inbox.filter(({ key }) => !consumed.includes(key)),
          lease: release ? undefined : head.lease,
        });
        return head.inbox;
      }),

    post: (id, item) =>
      withHead(id, ({ inbox, posted }, change) => {
        if (posted.includes(item.key)) return false;
        change({ inbox: [...inbox, item], posted: [...posted, item.key] });
        return true;
      }),

    inbox: (id) => withHead(id, ({ inbox }) => inbox),
  };
}
