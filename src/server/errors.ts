import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { z } from 'zod';
import { AgentError, type ErrorCode, errorCodeSchema, messageOf } from '../core/errors.ts';

const REFUSALS = { unauthorized: 401, forbidden: 403, too_large: 413, too_many_streams: 429 } as const;

/** A request that the server turns down before the engine sees it. */
export class Refusal extends Error {
  readonly code: keyof typeof REFUSALS;

  constructor(code: keyof typeof REFUSALS, message: string) {
    super(message);
    this.code = code;
  }
}

/** The body of every response that is not a success. */
export const errorBodySchema = z.object({
  error: z.object({
    code: z.enum([...errorCodeSchema.options, ...Object.keys(REFUSALS)]),
    message: z.string(),
  }),
});

const STATUSES: Partial<Record<ErrorCode, ContentfulStatusCode>> = {
  invalid_input: 400,
  invalid_answer: 400,
  not_found: 404,
  conflict: 409,
  // Once a reply has ended, a request that someone else answered looks like one that never was.
  unknown_request: 409,
  closed: 503,
};

/** What a client is told of an error. The text of a fault of ours can hold secrets, so only `warn` gets it. */
export function describeFailure(
  error: unknown,
  warn: (message: string) => void,
): z.infer<typeof errorBodySchema>['error'] & { status: ContentfulStatusCode } {
  if (error instanceof Refusal)
    return { status: REFUSALS[error.code], code: error.code, message: error.message };

  const code = error instanceof AgentError ? error.code : 'internal';
  const status = STATUSES[code];
  if (status) return { status, code, message: messageOf(error) };

  warn(`A request failed: ${messageOf(error)}`);
  return {
    status: code === 'store_failed' ? 503 : 500,
    code,
    message: 'The server failed. Its log says why.',
  };
}
