import { EventEmitter } from 'node:events';
import type { RunnerOptions, Task, WorkerEvents } from 'graphile-worker';
import type { Pool } from 'pg';
import { importPeer } from '../core/errors.ts';
import { type Database, databaseFailure, newPool } from '../stores/postgres/database.ts';
import { migrate } from '../stores/postgres/migrate.ts';
import { patientPool } from './patient-pool.ts';
import { queueMigrations, queueSchemaOf, TASK } from './queue.ts';

/** One to listen, one to fetch, and one each to report successes and failures. */
const CONNECTIONS = 4;
/** Jobs are fetched in small batches, so that idle slots do not each poll and a busy worker hoards few. */
const BATCH_SIZE = 10;
const HOLD_MS = 250;
const POLL_MS = 500;
const GATHER_REPORTS_MS = 50;

/** What `startJobRunner` needs. */
interface JobRunnerOptions {
  task: Task;
  concurrency: number;
  warn: (message: string) => void;
}

async function poolBeside(database: Database): Promise<Pool> {
  const { options } = await database.ready();
  // The driver hides the password from a spread.
  return newPool({ ...options, password: options.password, max: CONNECTIONS, allowExitOnIdle: false });
}

/** News of a migration names no schema, so without this, setting up any other queue in the database stops ours. */
function ignoringMigrations(): WorkerEvents {
  const events: WorkerEvents = new EventEmitter();
  return events.on('pool:listen:notification', ({ message }) => {
    if (message.channel === 'worker:migrate') message.payload = undefined;
  });
}

/** Sets the queue up if need be, and takes jobs until the returned function is called. That waits for them. */
export async function startJobRunner(
  database: Database,
  { task, concurrency, warn }: JobRunnerOptions,
): Promise<() => Promise<void>> {
  const { Logger, runMigrations, runTaskList } = await importPeer(
    'graphile-worker',
    () => import('graphile-worker'),
  );
  const pgPool = await poolBeside(database);

  const options: RunnerOptions = {
    schema: queueSchemaOf(database),
    concurrency,
    pollInterval: POLL_MS,
    noHandleSignals: true,
    events: ignoringMigrations(),
    logger: new Logger(() => (level: string, message) => {
      if (level === 'error') warn(message.split('\n')[0]!);
    }),
    preset: {
      worker: {
        localQueue: { size: Math.min(concurrency, BATCH_SIZE), ttl: HOLD_MS },
        completeJobBatchDelay: GATHER_REPORTS_MS,
        failJobBatchDelay: 0,
      },
    },
  };

  try {
    await runMigrations({ ...options, pgPool });
    await migrate(pgPool, database.schema, 'queue', queueMigrations(database));
  } catch (error) {
    await pgPool.end();
    throw databaseFailure(error);
  }

  const stopped = new AbortController();
  const workers = runTaskList(options, { [TASK]: task }, patientPool(pgPool, stopped.signal, warn));
  return async () => {
    stopped.abort();
    await workers.gracefulShutdown();
    await pgPool.end();
  };
}
