import type { Database } from 'better-sqlite3';
import { newerSchema } from '../failures.ts';

/** Marks a file as ours: "AgCh". */
const APPLICATION_ID = 0x41674368;

/** One entry for each schema version. A released entry never changes. */
const MIGRATIONS = [
  `create table sessions (
     number integer primary key,
     id text not null unique,
     status text not null,
     position integer not null,
     updated_at integer not null,
     packed_to integer not null,   -- The position up to which the journal's rows stay as they are.
     loose_length integer not null -- Of the rows past that.
   );
   create index sessions_by_time on sessions (updated_at, id);
   create index sessions_by_status on sessions (status, updated_at, id);

   create table journal (
     session integer not null,
     position integer not null, -- Of the last of the records.
     records text not null,     -- A JSON array: those of one append, or of many.
     primary key (session, position)
   );

   create table leases (
     epoch integer primary key autoincrement, -- Never reused, even after a delete.
     session_id text not null unique,
     until integer not null
   );

   create table inbox (
     number integer primary key,
     session_id text not null,
     key text not null,
     command text, -- Null once settled. The key stays, to refuse a repeat.
     unique (session_id, key)
   );
   create index inbox_waiting on inbox (session_id) where command is not null;`,
];

/** The file's schema version: 0 if it is empty. Throws for a newer one, and for another program's database. */
export function versionOf(db: Database, name: string): number {
  const [application, version, tables] = db
    .prepare<[], [number, number, number]>(
      `select application_id, user_version, (select count(*) from sqlite_schema)
       from pragma_application_id, pragma_user_version`,
    )
    .raw()
    .get()!;

  if (tables === 0) return 0;
  if (application !== APPLICATION_ID) throw new Error("the file is another program's database");
  if (version > MIGRATIONS.length) throw newerSchema(name, version, MIGRATIONS.length);
  return version;
}

/** Brings the file to the current schema. */
export function migrate(db: Database, name: string): void {
  if (versionOf(db, name) === MIGRATIONS.length) return;

  db.transaction(() => {
    // Another process may have got there first, so look again under the write lock.
    for (const migration of MIGRATIONS.slice(versionOf(db, name))) db.exec(migration);
    db.pragma(`application_id = ${APPLICATION_ID}`);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}
