import { resolve } from 'node:path';
import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import type { Store } from '../core/store.ts';
import { fenced } from './failures.ts';
import { toColumn } from './rows.ts';
import { Connection } from './sqlite/connection.ts';
import { IN_MEMORY } from './sqlite/file.ts';
import { Lookout } from './sqlite/lookout.ts';

/** The options of `sqliteStore`. */
export interface SqliteStoreOptions {
  /** How long to wait for another process's write lock before failing. 10 seconds by default. */
  lockTimeoutMs?: number;
}

/** A store in one SQLite file. */
export interface SqliteStore extends Store {
  close(): Promise<void>;
}

const settingsSchema = z.strictObject({
  path: z
    .string()
    .trim() // As the driver does, which would otherwise open another file than the one made private.
    .min(1, 'must not be blank')
    .refine((path) => !/^[a-z][a-z\d+]+:\/\//i.test(path), 'expected the path of a file, not a URL'),
  lockTimeoutMs: z.number().nonnegative().default(10_000),
});

/**
 * Keeps sessions in a SQLite file, which any number of processes on one machine may share. The file and its
 * folders are made on first use, for their owner only. A write is synced to disk before it resolves.
 */
export function sqliteStore(path: string, options: SqliteStoreOptions = {}): SqliteStore {
  const settings = parseOrThrow(
    settingsSchema,
    { ...options, path },
    'invalid_config',
    'Invalid SQLite store',
  );
  const location = settings.path === IN_MEMORY ? IN_MEMORY : resolve(settings.path);
  const connection = new Connection(location, settings.lockTimeoutMs);
  const lookout = new Lookout(connection);

  return {
    read: (id, after = 0) => connection.read((tables) => tables.read(toColumn(id), after)),
    info: (id) => connection.read((tables) => tables.info(toColumn(id))),
    list: (query = {}) => connection.read((tables) => tables.list(query)),
    inbox: (id) => connection.read((tables) => tables.inbox(toColumn(id))),

    delete: (id) => connection.write((tables) => tables.delete(toColumn(id))),
    acquire: (id, ttlMs) => connection.write((tables) => tables.acquire(toColumn(id), ttlMs)),
    renew: (id, epoch, ttlMs) => connection.write((tables) => tables.renew(toColumn(id), epoch, ttlMs)),
    release: (id, epoch) => connection.write((tables) => tables.release(toColumn(id), epoch)),

    // These two serialise first: a value that cannot be stored must not fail the commit that others share.
    async append(id, append) {
      const json = JSON.stringify(append.records);
      const waiting = await connection.write((tables) => tables.append(toColumn(id), append, json));
      if (!waiting) throw fenced(id);
      lookout.signal(id, { type: 'appended' });
      return waiting;
    },
    async post(id, { key, command }) {
      const row = { key: toColumn(key), command: JSON.stringify(command) };
      const added = await connection.write((tables) => tables.post(toColumn(id), row));
      if (added) lookout.signal(id, { type: 'posted' });
      return added;
    },

    watch: (id, listener) => lookout.add(id, listener),
    close: () => connection.close(),
  };
}
