import { EventEmitter } from 'node:events';
import type { RunnerOptions, Task } from 'graphile-worker';
import type { Pool } from 'pg';
import { deferred } from '../core/awaitable.ts';
import { importPeer } from '../core/errors.ts';
import { type Database, databaseFailure, newPool } from '../stores/postgres/database.ts';
import { migrate } from '../stores/postgres/migrate.ts';
import { queueMigrations, queueSchemaOf, TASK } from './queue.ts';

/** One to listen, one to fetch, and one each to report successes and failures. */
const CONNECTIONS = 4;
/** Jobs are fetched in small batches, so that idle slots do not each poll and a busy worker hoards few. */
const BATCH_SIZE = 10;
const HOLD_MS = 250;
const POLL_MS = 500;

/** graphile-worker, taking jobs. */
export interface JobRunner {
  /** Resolves when it has stopped, which it does by itself if the database stays away for minutes. */
  ended: Promise<void>;
  /** Takes no more jobs, and waits for those that run. */
  stop(): Promise<void>;
}

/** What `startJobRunner` needs. */
export interface JobRunnerOptions {
  task: Task;
  concurrency: number;
  warn: (message: string) => void;
}

async function poolBeside(database: Database): Promise<Pool> {
  const { options } = await database.ready();
  // The driver hides the password from a spread.
  return newPool({ ...options, password: options.password, max: CONNECTIONS, allowExitOnIdle: false });
}

/** Sets the queue up if need be, and resolves once jobs are being taken. */
export async function startJobRunner(database: Database, given: JobRunnerOptions): Promise<JobRunner> {
  const { task, concurrency, warn } = given;
  const { Logger, runMigrations, runTaskList } = await importPeer(
    'graphile-worker',
    () => import('graphile-worker'),
  );
  const pgPool = await poolBeside(database);

  const fetching = deferred();
  const options: RunnerOptions = {
    schema: queueSchemaOf(database),
    concurrency,
    pollInterval: POLL_MS,
    noHandleSignals: true,
    events: new EventEmitter().once('localQueue:getJobs:complete', () => fetching.resolve()),
    logger: new Logger(() => (level: string, message) => {
      if (level !== 'error') return;
      // It remembers a failure of its first fetch for good, so that has to count as a failure to start.
      fetching.reject(new Error(message));
      warn(message.split('\n')[0]!);
    }),
    preset: {
      worker: {
        localQueue: { size: Math.min(concurrency, BATCH_SIZE), ttl: HOLD_MS },
        // Only its batched reports are retried. The others reject unhandled when the database is away.
        completeJobBatchDelay: 50,
        failJobBatchDelay: 0,
      },
    },
  };

  let runner: JobRunner | undefined;
  try {
    await runMigrations({ ...options, pgPool });
    await migrate(pgPool, database.schema, 'queue', queueMigrations(database));

    const workers = runTaskList(options, { [TASK]: task }, pgPool);
    const ended = workers.promise.catch(() => {}).then(() => pgPool.end());
    let stopping: Promise<unknown> | undefined;
    runner = {
      ended,
      async stop() {
        await (stopping ??= Promise.allSettled([workers.gracefulShutdown(), ended]));
      },
    };

    await fetching.promise;
    return runner;
  } catch (error) {
    await (runner ? runner.stop() : pgPool.end());
    throw databaseFailure(error);
  }
}
