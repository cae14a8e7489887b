import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { AgentError, importPeer, messageOf } from '../../core/errors.ts';
import { codeOf, storeFailure } from '../failures.ts';
import { migrate } from './migrate.ts';
import { storeMigrations } from './schema.ts';

/** The key under which a PostgreSQL store shows its database to `agentchart/worker`. */
export const DATABASE = Symbol('agentchart.database');

/** What `postgresStore` was told, with its defaults filled in. */
interface DatabaseSettings {
  schema: string;
  maxConnections: number;
  reconnectMs: number;
}

const NAME = 'The PostgreSQL store';
const LONGEST_PAUSE_MS = 250;
/** SQL states worth another try: a lost connection, a shutdown, too many clients, a deadlock, a former primary. */
const PASSING = /^(08|57P0[123]|53300|40001|40P01|25006)/;

/** Loads the driver. */
export async function loadDriver(): Promise<typeof pg> {
  return (await importPeer('pg', () => import('pg'))).default;
}

/** A pool that outlives its connections: an error on one reaches the query that uses it, not the process. */
export async function newPool(config: pg.PoolConfig): Promise<pg.Pool> {
  const { Pool } = await loadDriver();
  return new Pool(config).on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
}

/** Whatever the server did not itself send is trouble with the connection. */
function mayPass(error: unknown): boolean {
  if (error instanceof AgentError) return false;
  return error instanceof Object && 'severity' in error ? PASSING.test(codeOf(error)) : true;
}

/** A driver's error as `store_failed`. Node's error for a host with several addresses has only a code. */
export function databaseFailure(error: unknown): AgentError {
  return storeFailure(NAME, error, messageOf(error) || codeOf(error));
}

/** A pool and a schema in it, both made ready on first use. */
export class Database {
  /** The schema's name, quoted for SQL. */
  readonly schema: string;
  readonly settings: DatabaseSettings;
  readonly #source: string | pg.Pool;
  #pool: Promise<pg.Pool> | undefined;
  #ready: Promise<pg.Pool> | undefined;
  #closing: Promise<void> | undefined;
  readonly #running = new Set<Promise<unknown>>();

  constructor(source: string | pg.Pool, settings: DatabaseSettings) {
    this.#source = source;
    this.settings = settings;
    this.schema = `"${settings.schema}"`;
  }

  /** The pool, once the schema is up to date. A failure is not remembered. */
  ready(): Promise<pg.Pool> {
    return (this.#ready ??= this.#prepare().catch((error: unknown) => {
      this.#ready = undefined;
      throw databaseFailure(error);
    }));
  }

  /** Runs a statement that is safe to run twice, and goes on trying through a restart. */
  async query<Row extends object>(text: string, values: unknown[], onRetry?: () => void): Promise<Row[]> {
    if (this.#closing) throw new AgentError('closed', `${NAME} is closed`);

    const running = this.#persevere<Row>(text, values, onRetry);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  /** Waits for running statements. A pool that was passed in stays open. */
  close(): Promise<void> {
    return (this.#closing ??= Promise.allSettled([this.#ready, ...this.#running]).then(async () => {
      const pool = await this.#pool?.catch(() => undefined);
      if (pool !== this.#source) await pool?.end();
    }));
  }

  async #prepare(): Promise<pg.Pool> {
    const pool = await (this.#pool ??= this.#connect());
    await migrate(pool, this.schema, 'store', storeMigrations(this.schema));
    return pool;
  }

  async #connect(): Promise<pg.Pool> {
    if (typeof this.#source !== 'string') return this.#source;
    return newPool({
      connectionString: this.#source,
      fallback_application_name: 'agentchart',
      max: this.settings.maxConnections,
      allowExitOnIdle: true,
      connectionTimeoutMillis: 15_000,
      query_timeout: 60_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    });
  }

  async #persevere<Row extends object>(
    text: string,
    values: unknown[],
    onRetry?: () => void,
  ): Promise<Row[]> {
    // Not retried: a database that has never answered is more likely misnamed than restarting.
    const pool = await this.ready();

    for (let deadline: number | undefined, pause = 5; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return (await pool.query<Row>(text, values)).rows;
      } catch (error) {
        deadline ??= performance.now() + this.settings.reconnectMs;
        const givenUp = this.#closing || pool.ending || performance.now() >= deadline;
        if (givenUp || !mayPass(error)) throw databaseFailure(error);
      }
      onRetry?.();
      await sleep(pause * (0.5 + Math.random()));
    }
  }
}
