import { AgentError } from '../../core/errors.ts';
import type { Lease, Store } from '../../core/store.ts';
import { fenced } from '../failures.ts';
import type { InboxRow, InfoRow } from '../rows.ts';
import { DEFAULT_PAGE_SIZE, infoOf, itemOf, recordsOf, toColumn } from '../rows.ts';
import type { Database } from './database.ts';
import { NOW } from './schema.ts';

// The driver gives a bigint as a string, and a float8 as a number.
const INFO_COLUMNS = `id, status, position::float8, updated_at::float8 as "updatedAt", epoch::float8,
  case when lease_until > ${NOW} then lease_until::float8 end as until`;

/** The required part of a store. Each operation is one round trip. */
export function operationsOn(database: Database): Store {
  const { schema } = database;

  async function call<Result>(name: string, values: unknown[], onRetry?: () => void): Promise<Result> {
    const parameters = values.map((_, index) => `$${index + 1}`).join(', ');
    const text = `select ${schema}.${name}(${parameters}) as result`;
    return (await database.query<{ result: Result }>(text, values, onRetry))[0]!.result;
  }

  return {
    async read(id, after = 0) {
      const rows = await database.query<{ records: string }>(
        `select records from ${schema}.journal where session_id = $1 and position > $2 order by position`,
        [toColumn(id), after],
      );
      const batches = rows.map(({ records }) => records);
      return recordsOf(batches, after);
    },

    async info(id) {
      const [row] = await database.query<InfoRow>(
        `select ${INFO_COLUMNS} from ${schema}.sessions
         where id = $1 and (position > 0 or waiting > 0 or lease_until > ${NOW})`,
        [toColumn(id)],
      );
      return row && infoOf(row);
    },

    async list({ status, limit = DEFAULT_PAGE_SIZE, after } = {}) {
      const rows = await database.query<InfoRow>(
        `select ${INFO_COLUMNS} from ${schema}.sessions
         where position > 0 and ($1::text is null or status = $1)
           and ($2::bigint is null or (updated_at, id) < ($2, $3))
         order by updated_at desc, id desc limit $4`,
        [status, after?.updatedAt, after && toColumn(after.id), limit],
      );
      return rows.map(infoOf);
    },

    async delete(id) {
      await call('remove', [toColumn(id)]);
    },

    async acquire(id, ttlMs) {
      type Taken = Omit<Lease, 'inbox'> & { inbox: InboxRow[] };
      const taken = await call<Taken | null>('acquire', [
        toColumn(id),
        Math.ceil(ttlMs),
        crypto.randomUUID(),
      ]);
      return taken ? { ...taken, inbox: taken.inbox.map(itemOf) } : undefined;
    },

    async renew(id, epoch, ttlMs) {
      const rows = await database.query(
        `update ${schema}.sessions set lease_until = ${NOW} + $3 where id = $1 and epoch = $2 returning 1`,
        [toColumn(id), epoch, Math.ceil(ttlMs)],
      );
      return rows.length > 0;
    },

    async release(id, epoch) {
      await call('release', [toColumn(id), epoch]);
    },

    async append(id, { epoch, position, records, status, consumed, release }) {
      const last = records.at(-1);
      const journal = [position, last?.position ?? position, last && JSON.stringify(records)];
      const values = [
        toColumn(id),
        epoch,
        ...journal,
        status,
        consumed.map(toColumn),
        release,
        crypto.randomUUID(),
      ];

      let retried = false;
      const waiting = await call<InboxRow[] | null>('append', values, () => (retried = true));
      if (waiting) return waiting.map(itemOf);
      if (!retried) throw fenced(id);

      // Not a `conflict`, which promises that nothing was written.
      const message = `The connection was lost during a write, and ${JSON.stringify(id)} has another writer since`;
      throw new AgentError('store_failed', message);
    },

    async post(id, { key, command }) {
      return call('post', [toColumn(id), toColumn(key), JSON.stringify(command)]);
    },

    async inbox(id) {
      return (await call<InboxRow[]>('waiting_items', [toColumn(id)])).map(itemOf);
    },
  };
}
