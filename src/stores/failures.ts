import { AgentError, messageOf } from '../core/errors.ts';

/** The `code` of a driver's or the system's error. */
export function codeOf(error: unknown): string {
  return error instanceof Object && 'code' in error ? String(error.code) : '';
}

/** The refusal of an append whose position or lease no longer holds. */
export function fenced(sessionId: string): AgentError {
  return new AgentError(
    'conflict',
    `Session ${JSON.stringify(sessionId)} has moved on or has another writer`,
  );
}

/** The refusal of a database whose tables are from a later release. */
export function newerSchema(store: string, found: number, known: number): AgentError {
  const message = `${store} has schema version ${found}, and this release reads up to ${known}. Upgrade agentchart`;
  return new AgentError('unsupported_version', message);
}

/** A driver's error as `store_failed`. Our own errors pass through. */
export function storeFailure(store: string, cause: unknown, reason = messageOf(cause)): AgentError {
  if (cause instanceof AgentError) return cause;
  return new AgentError('store_failed', `${store} failed: ${reason}`, { cause });
}
