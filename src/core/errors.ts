import { z } from 'zod';

/** Every error code. They are stable: programs may branch on them. */
export const errorCodeSchema = z.enum([
  // A call was refused, and nothing changed.
  'conflict',
  'not_found',
  'unknown_request',
  'invalid_answer',
  'invalid_input',
  'invalid_config',
  'invalid_snapshot',
  'unsupported_version',
  'closed',
  // A model call failed.
  'authentication',
  'quota',
  'rate_limit',
  'model_unavailable',
  'model_rejected',
  'stream_failed',
  'context_overflow',
  'invalid_output',
  // The engine could not go on.
  'store_failed',
  'internal',
]);
export type ErrorCode = z.infer<typeof errorCodeSchema>;

/** An error as plain data, as it is stored and sent. */
export const errorInfoSchema = z.object({ code: errorCodeSchema, message: z.string() });
export type ErrorInfo = z.infer<typeof errorInfoSchema>;

/** The error that the engine and its adapters throw. */
export class AgentError extends Error {
  override name = 'AgentError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

const TRANSIENT = new Set<ErrorCode>(['rate_limit', 'model_unavailable', 'stream_failed']);

/** A failed model call. The codes `rate_limit`, `model_unavailable` and `stream_failed` are retried. */
export class ModelError extends AgentError {
  override name = 'ModelError';
  readonly retryable: boolean;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & { retryAfterMs?: number }) {
    super(code, message, options);
    this.retryable = TRANSIENT.has(code);
    this.retryAfterMs = options?.retryAfterMs;
  }
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error);
  return 'message' in error && typeof error.message === 'string' ? error.message : 'An object was thrown';
}

/** Anything that was thrown, as plain data. Foreign errors get the `fallback` code. */
export function errorInfo(error: unknown, fallback: ErrorCode = 'internal'): ErrorInfo {
  return { code: error instanceof AgentError ? error.code : fallback, message: messageOf(error) };
}

/** Parses `value`, or throws an `AgentError` that names `what` was wrong and where, in one line. */
export function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown, code: ErrorCode, what: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;

  const causes = parsed.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message));
  throw new AgentError(code, `${what}: ${causes.join('; ')}`);
}

/** Loads an optional peer dependency, or says how to install it. */
export async function importPeer<T>(name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    const reason = messageOf(cause).split('\n')[0];
    throw new AgentError('invalid_config', `Could not load "${name}". Run: npm install ${name} (${reason})`, {
      cause,
    });
  }
}
