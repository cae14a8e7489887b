import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { AgentError } from '../../core/errors.ts';
import { codeOf, storeFailure } from '../failures.ts';
import { type DatabaseFile, openFile } from './file.ts';
import { Tables } from './tables.ts';

/** After this many commits, the log is emptied as soon as no session runs. */
const COMMITS_BEFORE_TRIM = 64;
/** After this long without a commit, the log is emptied whatever its size. */
const REST_MS = 1000;
const LONGEST_LOCK_PAUSE_MS = 16;
const LOCKED = /^SQLITE_(BUSY|PROTOCOL)/;

const REASONS: [code: RegExp, reason: string][] = [
  [LOCKED, 'the database is locked by another process'],
  [/^(SQLITE_FULL|ENOSPC|EDQUOT)/, 'the disk is full'],
  [/^(SQLITE_READONLY|EROFS)/, 'the file or its folder is read-only'],
  [/^SQLITE_NOTADB/, 'the file is not a database'],
  [/^SQLITE_CORRUPT/, 'the file is damaged'],
  [/^SQLITE_CANTOPEN/, 'the file cannot be opened: check that it is a file, and its permissions'],
  [/^SQLITE_IOERR/, 'the disk refused a read or write: it may be full, over a limit or faulty'],
];

type Open = DatabaseFile & { tables: Tables };

interface Write {
  /** Does the work, and returns how to report its result once that is durable. */
  run(tables: Tables): () => void;
  reject(error: unknown): void;
}

/** One connection, opened on first use. The writes of one turn of the event loop share a synced commit. */
export class Connection {
  readonly #path: string;
  readonly #name: string;
  readonly #lockTimeoutMs: number;
  #open: Open | undefined;
  #closed = false;
  #queue: Write[] = [];
  #flushing: Promise<void> | undefined;
  #commitsSinceTrim = 0;
  #restTimer: NodeJS.Timeout | undefined;

  constructor(path: string, lockTimeoutMs: number) {
    this.#path = path;
    this.#name = `The SQLite store at ${path}`;
    this.#lockTimeoutMs = lockTimeoutMs;
  }

  read<T>(work: (tables: Tables) => T): Promise<T> {
    return this.#whenUnlocked(() => {
      this.#checkNotClosed();
      const { tables, checkPresent } = this.#opened();
      checkPresent();
      return work(tables);
    });
  }

  write<T>(work: (tables: Tables) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#checkNotClosed();
      const run = (tables: Tables): (() => void) => {
        const result = work(tables);
        return () => resolve(result);
      };
      this.#queue.push({ run, reject });
      this.#flushing ??= this.#flush();
    });
  }

  /** Finishes the writes that were already asked for. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#flushing;
    clearTimeout(this.#restTimer);
    this.#trimLog(); // SQLite does so only for the last connection to close.
    this.#open?.db.close();
  }

  #checkNotClosed(): void {
    if (this.#closed) throw new AgentError('closed', `${this.#name} is closed`);
  }

  #opened(): Open {
    if (!this.#open) {
      const file = openFile(this.#path, this.#name);
      this.#open = { ...file, tables: new Tables(file.db) };
    }
    return this.#open;
  }

  async #whenUnlocked<T>(attempt: () => T): Promise<T> {
    // Counted in pauses, not by the clock, so that a process that was frozen does not give up as it wakes.
    for (let waited = 0; ;) {
      try {
        return attempt();
      } catch (error) {
        const code = codeOf(error);
        if (!LOCKED.test(code) || waited >= this.#lockTimeoutMs) {
          throw storeFailure(this.#name, error, REASONS.find(([pattern]) => pattern.test(code))?.[1]);
        }
      }
      const pause = 1 + Math.random() * Math.min(waited, LONGEST_LOCK_PAUSE_MS);
      waited += pause;
      await sleep(pause);
    }
  }

  async #flush(): Promise<void> {
    while (this.#queue.length > 0) {
      await nextTurn();
      const writes = this.#queue.splice(0);
      try {
        for (const report of await this.#whenUnlocked(() => this.#commit(writes))) report();
      } catch (error) {
        for (const write of writes) write.reject(error);
      }
    }
    this.#flushing = undefined;
  }

  #commit(writes: readonly Write[]): (() => void)[] {
    const { tables, checkPresent } = this.#opened();
    checkPresent();
    // Nothing may throw after the commit: writes that are on disk would be run again, or reported as failed.
    const { reports, trimDue } = tables.atomically(() => ({
      reports: writes.map((write) => write.run(tables)),
      trimDue: ++this.#commitsSinceTrim >= COMMITS_BEFORE_TRIM && !tables.anyLeased(),
    }));

    this.#restTimer = this.#restTimer?.refresh() ?? setTimeout(() => this.#trimLog(), REST_MS).unref();
    if (trimDue) this.#trimLog();
    return reports;
  }

  /** Moves the write-ahead log into the main file. SQLite reuses the log, but never shrinks it unasked. */
  #trimLog(): void {
    this.#commitsSinceTrim = 0;
    try {
      this.#open?.db.pragma('wal_checkpoint(truncate)');
    } catch {
      // The data is safe in the log, and a lasting fault is reported by the next write.
    }
  }
}
