import type { Database } from '../stores/postgres/database.ts';
import { NOW } from '../stores/postgres/schema.ts';

/** The one kind of job: "advance this session". Its payload is `{ session }`, the id in column form. */
export const TASK = 'advance';

/** The most sessions that one sweep enqueues. */
export const SWEEP_SIZE = 1000;

/** The schema of graphile-worker's tables: ours alone, so that an application's own queue is left in peace. */
export function queueSchemaOf(database: Database): string {
  return `${database.settings.schema}_queue`;
}

/**
 * A trigger enqueues in the transaction that posts, so servers need neither a setting nor graphile-worker. Jobs
 * have no key and no named queue: the lease keeps order, and a second job for a session finds nothing to do.
 */
export function queueMigrations(database: Database): string[] {
  const { schema } = database;
  const queue = `"${queueSchemaOf(database)}"`;

  return [
    `-- Every add_job uses up a 32-bit task id without keeping it. At the last one, all posts would fail.
     alter table ${queue}._private_tasks alter id set cycle;

     create function ${schema}.enqueue(_id text, _priority integer) returns void language plpgsql as $$
     declare added bigint;
     begin
       select id into added from ${queue}.add_job('${TASK}', json_build_object('session', _id), priority => _priority);
       update ${schema}.sessions set job = added where id = _id;
     end $$;

     create function ${schema}.enqueue_posted() returns trigger language plpgsql as $$ begin
       perform ${schema}.enqueue(new.session_id, 0);
       return null;
     end $$;
     create trigger enqueue after insert on ${schema}.inbox for each row execute function ${schema}.enqueue_posted();

     -- Held to the index of unfinished sessions, whatever the statistics say: parked ones must cost nothing.
     create function ${schema}.sweep(_limit integer) returns integer language plpgsql
     set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
     declare
       orphan record;
       enqueued integer := 0;
     begin
       for orphan in
         select id, status from ${schema}.sessions s
         where (status = 'running' or waiting > 0) and lease_until <= ${NOW}
           and not exists (select from ${queue}.jobs j where j.id = s.job and j.locked_at is null)
         order by lease_until desc limit _limit for update of s skip locked
       loop
         perform ${schema}.enqueue(orphan.id, case when orphan.status = 'running' then -1 else 0 end);
         enqueued := enqueued + 1;
       end loop;
       return enqueued;
     end $$;`,
  ];
}

/**
 * Enqueues every session that has work, no lease in force and no job waiting, and returns how many. A locked job
 * does not count, because that of a killed worker stays locked for four hours.
 */
export async function sweep(database: Database): Promise<number> {
  const [row] = await database.query<{ count: number }>(`select ${database.schema}.sweep($1) as count`, [
    SWEEP_SIZE,
  ]);
  return row!.count;
}
