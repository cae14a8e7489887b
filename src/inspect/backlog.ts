import type { StatelyInspectionEvent } from '@statelyai/inspect';
import { frame } from '../server/outlet.ts';

/** Actors that were never seen to end are forgotten, oldest first, past this many. */
const MAX_ACTORS = 10_000;

interface Entry {
  text: string;
  actor: string;
  /** Whether it is the actor's first event or its last. */
  edge: 'first' | 'last' | undefined;
}

function edgeOf(event: StatelyInspectionEvent): Entry['edge'] {
  if (event.type === '@xstate.actor') return 'first';
  if (event.type !== '@xstate.snapshot') return undefined;
  return event.snapshot.status !== 'active' || event.event.type === 'xstate.stop' ? 'last' : undefined;
}

/** The latest inspection events, for pages that open late or read slowly. */
export class Backlog {
  readonly #size: number;
  readonly #entries: Entry[] = [];
  /** The first events that have left the ring while their actors live on. A page can draw none without its own. */
  readonly #introductions = new Map<string, string>();
  readonly #waiting = new Set<() => void>();
  #count = 0;

  constructor(size: number) {
    this.#size = size;
  }

  add(event: StatelyInspectionEvent): void {
    const place = this.#count++ % this.#size;
    const oldest = this.#entries[place];
    if (oldest?.edge === 'first') this.#introductions.set(oldest.actor, oldest.text);
    if (oldest?.edge === 'last') this.#introductions.delete(oldest.actor);
    if (this.#introductions.size > MAX_ACTORS)
      this.#introductions.delete(this.#introductions.keys().next().value ?? '');

    this.#entries[place] = { text: frame(event), actor: event.sessionId, edge: edgeOf(event) };
    for (const wake of this.#waiting) wake();
  }

  /** Frames from the oldest on, until `signal` aborts. It ends early for a reader that the ring has overtaken. */
  async *read(signal: AbortSignal): AsyncGenerator<string> {
    let wake = (): void => {};
    const notify = (): void => wake();
    this.#waiting.add(notify);
    signal.addEventListener('abort', notify);

    try {
      let next = Math.max(0, this.#count - this.#size);
      yield [...this.#introductions.values()].join('');
      while (!signal.aborted && next >= this.#count - this.#size) {
        if (next < this.#count) yield this.#entries[next++ % this.#size]?.text ?? '';
        else await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      this.#waiting.delete(notify);
    }
  }
}
