import type { ElicitRequestParams, ElicitResult, RequestId } from './sdk.ts';

/** Whoever waits for a call, as a connection sees them. */
export interface Caller {
  sessionId: string;
  signal: AbortSignal;
  progress(text: string): void;
  /** `signal` aborts when the server withdraws its question. */
  elicit(request: ElicitRequestParams, signal: AbortSignal): Promise<ElicitResult>;
}

interface Entry {
  token: number;
  caller: Caller;
  taskId?: string;
}

/** The calls on one connection, for finding the one that a message from the server belongs to. */
export class Callers {
  readonly #running = new Map<RequestId, Entry>();
  /** Cancelled calls. A server may not have heeded that, and may still ask on their behalf. */
  readonly #abandoned = new Set<Caller>();
  readonly #rememberMs: number;
  #nextToken = 1;

  constructor(rememberMs: number) {
    this.#rememberMs = rememberMs;
  }

  add(caller: Caller): Entry {
    const entry = { token: this.#nextToken++, caller };
    this.#running.set(entry.token, entry);
    return entry;
  }

  remove({ token, caller }: Entry): void {
    this.#running.delete(token);
    if (!caller.signal.aborted) return;

    this.#abandoned.add(caller);
    setTimeout(() => this.#abandoned.delete(caller), this.#rememberMs).unref();
  }

  byToken(token: RequestId): Caller | undefined {
    return this.#running.get(Number(token))?.caller;
  }

  byTask(taskId: string): Caller | undefined {
    return [...this.#running.values()].find((entry) => entry.taskId === taskId)?.caller;
  }

  /** The only call that an unaddressed question can come from. A guess could show it to the wrong person. */
  sole(): Caller | undefined {
    const [only, other] = this.#running.values();
    if (!only || other) return undefined;

    const doubtful = [...this.#abandoned].some(({ sessionId }) => sessionId !== only.caller.sessionId);
    return doubtful ? undefined : only.caller;
  }
}
