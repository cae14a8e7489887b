import { setTimeout as sleep } from 'node:timers/promises';
import type { Pool, QueryConfig } from 'pg';
import { databaseFailure } from '../stores/postgres/database.ts';

const RETRY_MS = 250;

type OnConnect = Parameters<Pool['connect']>[0];

/**
 * `pool` as graphile-worker uses it, with statements that never fail: each is tried until it works or `stopped`
 * aborts. Its runner cannot outlast an outage by itself. One failed report of a job stops it for good, and it
 * remembers a failed first fetch. Its statements stand alone, and whatever a repeat loses, the sweep finds.
 */
export function patientPool(pool: Pool, stopped: AbortSignal, warn: (message: string) => void): Pool {
  async function query(statement: QueryConfig): Promise<{ rows: unknown[] }> {
    for (;;) {
      try {
        return await pool.query(statement);
      } catch (error) {
        warn(databaseFailure(error).message);
        if (stopped.aborted) return { rows: [] };
        await sleep(RETRY_MS);
      }
    }
  }

  // With a callback it wants a real connection to listen on, and makes that again by itself.
  const connect = (onConnect?: OnConnect): unknown =>
    onConnect ? pool.connect(onConnect) : Promise.resolve({ query, release() {} });
  return { connect } as Pool; // It calls nothing else.
}
