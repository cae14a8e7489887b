import type { StoreSignal } from '../../core/store.ts';
import { Watchers } from '../../core/watchers.ts';
import type { Connection } from './connection.ts';

const LOOK_EVERY_MS = 100;

/** Watchers that also hear of other processes' commits, by one cheap read for all sessions together. */
export class Lookout extends Watchers {
  readonly #connection: Connection;
  #timer: NodeJS.Timeout | undefined;
  #version: number | undefined;

  constructor(connection: Connection) {
    super();
    this.#connection = connection;
  }

  override add(sessionId: string, listener: (signal: StoreSignal) => void): () => void {
    // A store that fails is reported to whoever next uses it.
    this.#timer ??= setInterval(() => void this.#look().catch(() => {}), LOOK_EVERY_MS).unref();
    return super.add(sessionId, listener);
  }

  async #look(): Promise<void> {
    if (this.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }

    const version = await this.#connection.read((tables) => tables.dataVersion());
    if (version === this.#version) return;
    this.#version = version;
    // SQLite does not say what changed, so every watcher looks.
    for (const id of this.ids) {
      this.signal(id, { type: 'appended' });
      this.signal(id, { type: 'posted' });
    }
  }
}
