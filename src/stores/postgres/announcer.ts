import type { AgentEvent } from '../../core/events.ts';
import type { Database } from './database.ts';
import { channelOf, toPayloads } from './notifications.ts';

/** How long tokens gather before they are sent. */
const GATHER_MS = 15;
/** Live events are dropped while this many characters of them wait for a slow database. */
const MAX_WAITING = 8 * 1024 * 1024;

/** A signal's type or, for a `live` one, its events as JSON. */
type Waiting = 'appended' | 'posted' | string[];

function jsonOf(signal: Waiting): string {
  return Array.isArray(signal) ? `{"type":"live","events":[${signal.join(',')}]}` : `{"type":"${signal}"}`;
}

/**
 * Sends all of a process's signals in order, one batch at a time. They are kept out of the writes' own
 * transactions, because PostgreSQL commits those that notify one by one, disk sync included.
 */
export class Announcer {
  readonly #database: Database;
  #waiting = new Map<string, Waiting[]>();
  #length = 0;
  #timer: NodeJS.Timeout | undefined;
  #sending: Promise<void> | undefined;
  #due = false;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Follows whatever the session published before. */
  signal(sessionId: string, type: 'appended' | 'posted'): void {
    const signals = this.#signalsOf(sessionId);
    if (signals.at(-1) !== type) signals.push(type);
    void this.flush();
  }

  publish(sessionId: string, event: AgentEvent): void {
    const json = JSON.stringify(event);
    if (this.#length + json.length > MAX_WAITING) return;
    this.#length += json.length;

    const signals = this.#signalsOf(sessionId);
    const last = signals.at(-1);
    if (Array.isArray(last)) last.push(json);
    else signals.push([json]);
    this.#timer ??= setTimeout(() => void this.flush(), GATHER_MS);
  }

  /** Sends what waits. It never rejects: signals are hints. */
  flush(): Promise<void> {
    this.#due = true;
    return (this.#sending ??= this.#sendAll());
  }

  #signalsOf(sessionId: string): Waiting[] {
    let signals = this.#waiting.get(sessionId);
    if (!signals) this.#waiting.set(sessionId, (signals = []));
    return signals;
  }

  async #sendAll(): Promise<void> {
    while (this.#due) await this.#send(this.#take()).catch(() => {});
    this.#sending = undefined;
  }

  #take(): Map<string, Waiting[]> {
    const batch = this.#waiting;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#waiting = new Map();
    this.#length = 0;
    this.#due = false;
    return batch;
  }

  async #send(batch: Map<string, Waiting[]>): Promise<void> {
    const channels: string[] = [];
    const payloads: string[] = [];
    for (const [sessionId, signals] of batch) {
      const channel = channelOf(this.#database.schema, sessionId);
      for (const payload of toPayloads(`[${signals.map(jsonOf).join(',')}]`)) {
        channels.push(channel);
        payloads.push(payload);
      }
    }
    if (channels.length === 0) return;

    await this.#database.query(
      'select count(pg_notify(channel, payload)) from unnest($1::text[], $2::text[]) as batch (channel, payload)',
      [channels, payloads],
    );
  }
}
