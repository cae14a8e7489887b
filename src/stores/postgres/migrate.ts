import type { Pool } from 'pg';
import { codeOf, newerSchema } from '../failures.ts';

const NO_SUCH_TABLE = '42P01';

async function versionOf(pool: Pool, schema: string, part: string): Promise<number> {
  try {
    const { rows } = await pool.query(`select version from ${schema}.versions where part = $1`, [part]);
    return rows[0]?.version ?? 0;
  } catch (error) {
    if (codeOf(error) === NO_SUCH_TABLE) return 0;
    throw error;
  }
}

/**
 * Brings one part of a schema (a quoted name) up to date. Any number of processes may do so at once: it is one
 * statement under one lock. When there is nothing to do it needs no right to create anything.
 */
export async function migrate(
  pool: Pool,
  schema: string,
  part: string,
  steps: readonly string[],
): Promise<void> {
  const version = await versionOf(pool, schema, part);
  if (version > steps.length) throw newerSchema(`The PostgreSQL schema ${schema}`, version, steps.length);
  if (version === steps.length) return;

  const guardedSteps = steps.map(
    (step, index) =>
      `update ${schema}.versions set version = ${index + 1} where part = '${part}' and version = ${index};
       if found then execute $step$ ${step} $step$; end if;`,
  );
  await pool.query(
    `set transaction isolation level read committed;
     do $migrate$ begin
       perform pg_advisory_xact_lock(hashtext('agentchart ${schema}'));
       if not exists (select from pg_namespace where '"' || nspname || '"' = '${schema}') then
         create schema ${schema};
       end if;
       create table if not exists ${schema}.versions (part text primary key, version integer not null);
       insert into ${schema}.versions values ('${part}', 0) on conflict do nothing;
       ${guardedSteps.join('\n')}
     end $migrate$`,
  );
}
