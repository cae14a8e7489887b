import { createParser } from 'eventsource-parser';
import { type ErrorCode, messageOf } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { ModelResponse } from '../core/model.ts';
import { MAX_DELTA_SIZE } from './delta-pattern.ts';
import { failure, networkFailure, parseBody, redact, ReportedError, reportedFailure } from './failures.ts';
import type { ModelOptions } from './options.ts';
import type { Cancel, Connection, Receiver } from './transport/connection.ts';
import type { Reader } from './wire.ts';

const IDLE_TIMEOUT_MS = 300_000;
const MAX_RESPONSE_SIZE = 128_000_000;
const MAX_ERROR_SIZE = 65_536;

/** Silence is counted in ticks of one timer, so that an event costs neither a timer nor a look at the clock. */
const TICKS = 4;

/** How long to wait after the last event for the response to close, which lets its socket be used again. */
const CLOSE_WAIT_MS = 250;

interface Plan<Event> {
  connection: Connection;
  reader: Reader<Event>;
  signal: AbortSignal;
  limits: Pick<ModelOptions, 'idleTimeoutMs' | 'maxResponseSize'>;
}

/** One request, from sending it to its response or its one error. */
class Attempt<Event> implements Receiver {
  readonly #plan: Plan<Event>;
  readonly #resolve: (response: ModelResponse) => void;
  readonly #reject: (error: unknown) => void;
  readonly #parser = createParser({ onEvent: this.#onEvent.bind(this) });
  readonly #maxSize: number;
  #cancel: Cancel | undefined;
  #timer: ReturnType<typeof setInterval>;
  #phase: 'waiting' | 'streaming' | 'closing' | 'settled' = 'waiting';
  #refusal: { status: number; headers: Headers } | undefined;
  /** The body so far, until it proves to be an event stream. */
  #opening = '';
  #size = 0;
  #quietTicks = 0;

  constructor(
    plan: Plan<Event>,
    body: Uint8Array,
    resolve: (response: ModelResponse) => void,
    reject: (error: unknown) => void,
  ) {
    const { idleTimeoutMs = IDLE_TIMEOUT_MS, maxResponseSize = MAX_RESPONSE_SIZE } = plan.limits;
    this.#plan = plan;
    this.#resolve = resolve;
    this.#reject = reject;
    this.#maxSize = maxResponseSize;
    this.#timer = setInterval(() => this.#tick(idleTimeoutMs), idleTimeoutMs / TICKS);

    plan.signal.addEventListener('abort', this.#onAbort);
    this.#cancel = plan.connection.send(body, this);
  }

  refused(status: number, headers: Headers): void {
    this.#refusal = { status, headers };
  }

  text(piece: string): void {
    if (this.#phase === 'waiting' && this.#opening.length < MAX_ERROR_SIZE) this.#opening += piece;

    if (this.#refusal) {
      if (this.#opening.length >= MAX_ERROR_SIZE) this.#conclude(() => this.#unfinished());
    } else if (this.#fits(piece.length)) {
      // A byte order mark is not part of the first line.
      this.#parser.feed(this.#size === piece.length ? piece.replace(/^\uFEFF/, '') : piece);
    }
  }

  event(event: unknown): void {
    if (this.#fits(JSON.stringify(event).length)) this.#read(event);
  }

  end(): void {
    this.#cancel = undefined;
    // The last event may lack its blank line.
    if (this.#reading && !this.#refusal) this.#parser.feed('\n\n');
    this.#conclude(() => this.#unfinished());
  }

  fail(error: unknown): void {
    if (error instanceof ReportedError) return this.#throw(this.#unreadable(error));
    this.#conclude(() => networkFailure(this.#plan.connection.callee, error, this.#phase !== 'waiting'));
  }

  get #reading(): boolean {
    return this.#phase === 'waiting' || this.#phase === 'streaming';
  }

  readonly #onAbort = (): void => this.#throw(this.#plan.signal.reason);

  #fits(size: number): boolean {
    this.#size += size;
    if (this.#reading && this.#size > this.#maxSize) {
      const message = `The response is longer than maxResponseSize (${this.#maxSize} characters).`;
      this.#throw(this.#failure('model_rejected', message));
    }
    return this.#reading;
  }

  /** Runs for every token, so a plain delta goes straight to the reader. */
  #onEvent({ data }: { data: string }): void {
    try {
      const mayBeDelta = this.#phase === 'streaming' && data.length <= MAX_DELTA_SIZE;
      if (mayBeDelta && this.#plan.reader.skim(data)) this.#quietTicks = 0;
      else this.#parse(data);
    } catch (error) {
      this.#throw(this.#unreadable(error));
    }
  }

  #parse(data: string): void {
    if (!this.#reading || data === '') return;
    if (data === '[DONE]') return this.#close();

    const event = parseBody(data);
    if (isRecord(event)) this.#read(event);
    else if (this.#cancel)
      this.#throw(this.#failure('stream_failed', 'The response has an event that is not JSON.'));
  }

  #read(event: unknown): void {
    this.#phase = 'streaming';
    this.#opening = '';
    try {
      // Each reader checks the fields that it uses.
      const progress = this.#plan.reader.read(event as Event);
      if (progress !== 'idle') this.#quietTicks = 0;
      if (progress === 'end') this.#close();
    } catch (error) {
      this.#throw(this.#unreadable(error));
    }
  }

  #close(): void {
    if (!this.#reading) return;
    this.#phase = 'closing';
    clearInterval(this.#timer);
    this.#timer = setInterval(() => this.#conclude(() => this.#unfinished()), CLOSE_WAIT_MS);
  }

  #tick(limitMs: number): void {
    if (++this.#quietTicks <= TICKS) return;
    const message = `The response made no progress for ${limitMs / 1000} s (idleTimeoutMs).`;
    this.#conclude(() => this.#failure('stream_failed', message));
  }

  /** Ends with the response if it is whole, however the connection ended; else with the best known reason. */
  #conclude(reason: () => Error): void {
    if (this.#phase === 'settled') return;
    const response = this.#plan.reader.result();
    if (!response) return this.#throw(this.#refusal ? this.#unfinished() : reason());

    this.#settle();
    this.#resolve(response);
  }

  #throw(error: unknown): void {
    if (this.#phase === 'settled') return;
    this.#settle();
    this.#reject(error);
  }

  #settle(): void {
    this.#phase = 'settled';
    clearInterval(this.#timer);
    this.#plan.signal.removeEventListener('abort', this.#onAbort);
    this.#cancel?.();
  }

  #failure(code: ErrorCode, message: string): Error {
    return failure(this.#plan.connection.callee, code, message);
  }

  #unreadable(error: unknown): Error {
    if (error instanceof ReportedError)
      return reportedFailure(this.#plan.connection.callee, { body: error.body });
    return this.#failure('stream_failed', `The response is unusable: ${messageOf(error)}.`);
  }

  /** Why a body that has ended is not a response. */
  #unfinished(): Error {
    const { connection } = this.#plan;
    const text = this.#phase === 'waiting' ? redact(this.#opening, connection.callee.secrets) : '';
    const report = { ...this.#refusal, body: parseBody(text) };

    if (this.#refusal || /^\s*</.test(text) || (isRecord(report.body) && report.body.error)) {
      return reportedFailure(connection.callee, { ...report, cause: connection.sdkError?.(report) });
    }
    if (isRecord(report.body)) {
      return this.#failure(
        'model_rejected',
        `${connection.callee.address} did not answer with a stream. Check baseURL.`,
      );
    }
    return this.#failure('stream_failed', 'The response ended before it was complete.');
  }
}

/** Makes one request and reads its stream. It rejects with a `ModelError`, or with the reason for an abort. */
export function attempt<Event>(plan: Plan<Event>, body: Uint8Array): Promise<ModelResponse> {
  return new Promise((resolve, reject) => {
    plan.signal.throwIfAborted();
    new Attempt(plan, body, resolve, reject);
  });
}
