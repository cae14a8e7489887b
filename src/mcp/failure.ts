import { messageOf } from '../core/errors.ts';

/**
 * What is known of a request that failed.
 * - `rejected`: the server answered with an error, or never got the request.
 * - `stale`: the connection or session was gone, so nothing ran and a new one may do.
 * - `unauthorized`: nothing ran, and a person has been sent to sign in.
 * - `unknown`: it may have run.
 */
export type FailureKind = 'rejected' | 'stale' | 'unauthorized' | 'unknown';

/** A failed request. Its message is a clause that can follow a colon. */
export class McpFailure extends Error {
  override name = 'McpFailure';
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

/** An error as one short line, with the cause that `fetch` hides behind "fetch failed". */
export function reasonOf(error: unknown): string {
  const cause = error instanceof TypeError && error.cause ? ` (${messageOf(error.cause)})` : '';
  return `${messageOf(error)}${cause}`.replaceAll(/\s+/g, ' ').slice(0, 1000);
}
