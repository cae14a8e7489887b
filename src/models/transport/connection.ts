import type { Callee, Report } from '../failures.ts';

/** Where a transport delivers one response. It ignores whatever arrives after the attempt has ended. */
export interface Receiver {
  /** The server answered with an error status, so the text that follows is not an event stream. */
  refused(status: number, headers: Headers): void;
  /** The next piece of the body. */
  text(piece: string): void;
  /** An event that an SDK has parsed already. */
  event(event: unknown): void;
  end(): void;
  fail(error: unknown): void;
}

/** Stops a request and frees its socket. */
export type Cancel = () => void;

/** A request without its body. */
export interface Target {
  url: string;
  headers: Record<string, string>;
}

/** A way to send requests to one model. */
export interface Connection {
  callee: Callee;
  /** Never throws, and never calls the receiver before it has returned. */
  send(body: Uint8Array, receiver: Receiver): Cancel;
  /** The SDK's own error for a report, to be the `cause` of ours. */
  sdkError?(report: Report): unknown;
}

/** Runs an asynchronous exchange as a cancellable request. */
export function sendWith(receiver: Receiver, exchange: (signal: AbortSignal) => Promise<void>): Cancel {
  const controller = new AbortController();
  exchange(controller.signal).then(
    () => receiver.end(),
    (error: unknown) => receiver.fail(error),
  );
  return () => controller.abort();
}
