import type pg from 'pg';
import type { StoreSignal } from '../../core/store.ts';
import { Watchers } from '../../core/watchers.ts';
import { type Database, loadDriver } from './database.ts';
import { channelOf, payloadJoiner } from './notifications.ts';

const RECONNECT_MS = 250;

/** The driver has these two methods, and its types leave them out. */
type Client = pg.Client & { ref(): void; unref(): void };

/** One connection that listens on the channels of the watched sessions, and is made again when it is lost. */
export class Subscriber {
  readonly #database: Database;
  readonly #listeners = new Watchers();
  /** The channels on which `#client` listens. */
  readonly #listening = new Set<string>();
  /** The channels that have gained or lost their listeners since the last LISTEN. */
  readonly #changed = new Set<string>();
  #client: Client | undefined;
  #running: Promise<void> = Promise.resolve();
  #scheduled = false;
  #retry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  watch(sessionId: string, listener: (signal: StoreSignal) => void): () => void {
    const channel = channelOf(this.#database.schema, sessionId);
    const remove = this.#listeners.add(channel, listener);
    this.#change(channel);

    return () => {
      remove();
      if (!this.#listeners.has(channel)) this.#change(channel);
    };
  }

  /** Resolves once a watch on this session, if there is one, has begun or has failed to. */
  async caughtUp(sessionId: string): Promise<void> {
    const channel = channelOf(this.#database.schema, sessionId);
    if (this.#listeners.has(channel) && !this.#listening.has(channel)) await this.#running;
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    await this.#running;
    this.#client?.ref();
    await this.#client?.end();
  }

  #change(channel: string): void {
    this.#changed.add(channel);
    if (this.#scheduled || this.#retry) return;

    this.#scheduled = true;
    this.#running = this.#running.then(() => this.#update()).catch(() => this.#lose());
  }

  async #update(): Promise<void> {
    this.#scheduled = false;
    if (this.#closed || (!this.#client && this.#listeners.size === 0)) return this.#changed.clear();
    const client = (this.#client ??= await this.#connect());

    const changed = [...this.#changed].filter(
      (name) => this.#listeners.has(name) !== this.#listening.has(name),
    );
    this.#changed.clear();
    const added = changed.filter((channel) => !this.#listening.has(channel));
    const statements = changed.map(
      (name) => `${this.#listening.delete(name) ? 'unlisten' : 'listen'} ${name}`,
    );

    client.ref();
    if (statements.length > 0) await client.query(statements.join(';'));
    if (client !== this.#client) return;
    if (this.#listeners.size === 0) client.unref();

    for (const channel of added) {
      this.#listening.add(channel);
      // Anything may have happened while nobody listened.
      this.#tell(channel, [{ type: 'appended' }, { type: 'posted' }]);
    }
  }

  async #connect(): Promise<Client> {
    // Not one of the pool's, which may have only one to give.
    const [{ Client }, pool] = await Promise.all([loadDriver(), this.#database.ready()]);
    const client = new Client(pool.options) as Client;
    const join = payloadJoiner();

    client.on('error', () => client === this.#client && this.#lose());
    client.on('notification', ({ channel, payload = '' }) => {
      const text = join(payload);
      if (text !== undefined) this.#tell(channel, JSON.parse(text));
    });
    await client.connect();
    return client;
  }

  #tell(channel: string, signals: readonly StoreSignal[]): void {
    for (const signal of signals) this.#listeners.signal(channel, signal);
  }

  #lose(): void {
    this.#client?.end().catch(() => {});
    this.#client = undefined;
    this.#listening.clear();
    if (this.#closed) return;

    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      for (const channel of this.#listeners.ids) this.#change(channel);
    }, RECONNECT_MS);
  }
}
