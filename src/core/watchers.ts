import type { StoreSignal } from './store.ts';

type Listener = (signal: StoreSignal) => void;

/** Who watches which session, by any name for it, for a store that offers `watch`. */
export class Watchers {
  readonly #listeners = new Map<string, Set<Listener>>();

  /** How many sessions are watched. */
  get size(): number {
    return this.#listeners.size;
  }

  /** The ids of the sessions that are watched. */
  get ids(): string[] {
    return [...this.#listeners.keys()];
  }

  has(sessionId: string): boolean {
    return this.#listeners.has(sessionId);
  }

  /** Adds a listener until the returned function is called. */
  add(sessionId: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(sessionId) ?? new Set();
    const own: Listener = (signal) => listener(signal); // One function may watch twice.
    this.#listeners.set(sessionId, listeners.add(own));
    return () => {
      if (listeners.delete(own) && listeners.size === 0) this.#listeners.delete(sessionId);
    };
  }

  /** Tells a session's listeners. */
  signal(sessionId: string, signal: StoreSignal): void {
    this.#listeners.get(sessionId)?.forEach((listener) => listener(signal));
  }
}
