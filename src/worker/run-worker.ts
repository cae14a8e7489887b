import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { AgentError, messageOf, parseOrThrow } from '../core/errors.ts';
import { functionSchema } from '../core/function-schema.ts';
import type { Store } from '../core/store.ts';
import type { PostgresStore } from '../stores/postgres.ts';
import { DATABASE } from '../stores/postgres/database.ts';
import { fromColumn } from '../stores/rows.ts';
import { startJobRunner } from './job-runner.ts';
import { sweep, SWEEP_SIZE } from './queue.ts';

/** What a worker needs of an agent. `createAgent` returns one. */
export interface WorkerAgent {
  readonly store: Store;
  advance(sessionId: string): Promise<void>;
  close(options: { drain: boolean }): Promise<void>;
}

/** The options of `runWorker`. */
export interface WorkerOptions {
  /** How many sessions run at once. 100 by default. Parked sessions do not count. */
  concurrency?: number;
  /** How often to look for sessions whose worker has died. Every 500 ms by default. */
  sweepMs?: number;
  /** Told of trouble that the worker outlasts, such as a lost database. `console.warn` by default. */
  onWarning?: (message: string) => void;
}

/** A running worker. It keeps the process alive until it is stopped. */
export interface Worker {
  /** Drains: takes no new work, lets running tools finish, hands sessions over and closes the agent. */
  stop(): Promise<void>;
}

const REPEAT_WARNING_MS = 10_000;

const optionsSchema = z.strictObject({
  concurrency: z.int().positive().max(100_000).default(100),
  sweepMs: z.number().min(10).max(3_600_000).default(500),
  onWarning: functionSchema().optional(),
});
const payloadSchema = z.object({ session: z.string() });

function isPostgres(store: Store | undefined): store is PostgresStore {
  return store !== undefined && DATABASE in store;
}

function warnOnConsole(message: string): void {
  console.warn(`agentchart worker: ${message}`);
}

/** An outage fails every poll in the same way, and is worth one line now and then. */
function withoutRepeats(warn: (message: string) => void): (message: string) => void {
  const recent = new Set<string>();
  return (message) => {
    if (recent.has(message)) return;
    recent.add(message);
    setTimeout(() => recent.delete(message), REPEAT_WARNING_MS).unref();
    warn(message);
  };
}

/** What a job does. A session takes one slot, however many jobs arrive for it while it runs here. */
function advancing(agent: WorkerAgent): (payload: unknown) => Promise<void> {
  const running = new Set<string>();
  const wanted = new Set<string>();

  return async (payload) => {
    const sessionId = fromColumn(payloadSchema.parse(payload).session);
    wanted.add(sessionId);
    if (running.has(sessionId)) return;

    running.add(sessionId);
    try {
      while (wanted.delete(sessionId)) await agent.advance(sessionId);
    } catch (error) {
      // The queue stores this text, and one report that PostgreSQL refuses would hold up all later ones.
      const reason = messageOf(error).toWellFormed().replaceAll('\0', '\ufffd');
      throw new Error(`session ${JSON.stringify(sessionId)}: ${reason}`, { cause: error });
    } finally {
      running.delete(sessionId);
      wanted.delete(sessionId);
    }
  };
}

/**
 * Runs every session in the agent's PostgreSQL schema that has work: those that servers post to, and those that
 * a dead or draining process left. Resolves once it takes work. It handles no signals: call `stop` on SIGTERM.
 */
export async function runWorker(agent: WorkerAgent, options: WorkerOptions = {}): Promise<Worker> {
  const { concurrency, sweepMs } = parseOrThrow(
    optionsSchema,
    options,
    'invalid_config',
    'Invalid worker options',
  );
  if (!isPostgres(agent.store)) {
    throw new AgentError('invalid_config', 'A worker needs an agent with `store: postgresStore(url)`');
  }
  const database = agent.store[DATABASE];
  const warn = withoutRepeats(options.onWarning ?? warnOnConsole);
  const stopJobs = await startJobRunner(database, { task: advancing(agent), concurrency, warn });
  const stopped = new AbortController();

  async function sweepAll(): Promise<void> {
    try {
      while ((await sweep(database)) === SWEEP_SIZE);
    } catch (error) {
      warn(messageOf(error));
    }
  }

  async function keepSweeping({ signal }: AbortController): Promise<void> {
    while (!signal.aborted) {
      await sweepAll();
      await sleep(sweepMs, undefined, { signal }).catch(() => {});
    }
  }
  const sweeping = keepSweeping(stopped);

  async function drain(): Promise<void> {
    stopped.abort();
    await Promise.all([stopJobs(), agent.close({ drain: true }), sweeping]);
    await sweepAll(); // So that other workers need not wait for their own.
  }

  let draining: Promise<void> | undefined;
  return { stop: () => (draining ??= drain()) };
}
