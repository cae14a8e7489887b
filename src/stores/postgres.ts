import type { Pool } from 'pg';
import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { Store } from '../core/store.ts';
import { Announcer } from './postgres/announcer.ts';
import { DATABASE, Database } from './postgres/database.ts';
import { operationsOn } from './postgres/operations.ts';
import { Subscriber } from './postgres/subscriber.ts';

/** The options of `postgresStore`. */
export interface PostgresStoreOptions {
  /** Where the tables live: `agentchart` by default. Give each agent that runs on workers its own. */
  schema?: string;
  /** The size of the pool that is made for a URL. 10 by default. Watching takes one connection more. */
  maxConnections?: number;
  /** How long an operation waits for a database that has gone away. 10 seconds by default. */
  reconnectMs?: number;
}

/** A store in PostgreSQL. */
export interface PostgresStore extends Required<Store> {
  readonly [DATABASE]: Database;
}

function isSource(value: unknown): boolean {
  if (typeof value === 'string') return /^postgres(ql)?:\/\//i.test(value);
  return isRecord(value) && 'totalCount' in value;
}

const settingsSchema = z.strictObject({
  database: z.custom(isSource, 'expected a postgres:// URL or a Pool from "pg"'),
  schema: z
    .string()
    .regex(/^[a-z_][a-z\d_]{0,49}$/, 'expected at most 50 lower-case letters, digits or "_"')
    .default('agentchart'),
  maxConnections: z.int().positive().default(10),
  reconnectMs: z.number().nonnegative().default(10_000),
});

/**
 * Keeps sessions in PostgreSQL, for any number of machines. The schema is made or upgraded on first use. A pool
 * that you pass stays yours: handle its `error` event, and end it after the store is closed.
 */
export function postgresStore(urlOrPool: string | Pool, options: PostgresStoreOptions = {}): PostgresStore {
  const source = typeof urlOrPool === 'string' ? urlOrPool.trim() : urlOrPool;
  const given = { ...options, database: source };
  const { schema, maxConnections, reconnectMs } = parseOrThrow(
    settingsSchema,
    given,
    'invalid_config',
    'Invalid PostgreSQL store',
  );

  const database = new Database(source, { schema, maxConnections, reconnectMs });
  const operations = operationsOn(database);
  const announcer = new Announcer(database);
  const subscriber = new Subscriber(database);

  return {
    ...operations,
    [DATABASE]: database,

    async append(id, append) {
      const waiting = await operations.append(id, append);
      announcer.signal(id, 'appended');
      return waiting;
    },
    async post(id, item) {
      // Whoever watches and then posts must not miss the first tokens of the reply.
      await subscriber.caughtUp(id);
      const added = await operations.post(id, item);
      announcer.signal(id, 'posted');
      return added;
    },

    watch: (id, listener) => subscriber.watch(id, listener),
    publish: (id, event) => announcer.publish(id, event),

    async close() {
      await Promise.all([announcer.flush(), subscriber.close()]);
      await database.close();
    },
  };
}
