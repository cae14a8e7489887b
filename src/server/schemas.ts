import { z } from 'zod';
import { messageInputSchema } from '../core/commands.ts';
import { outcomeSchema } from '../core/outcome.ts';
import { permissionModeSchema } from '../core/permission.ts';
import { pendingRequestSchema } from '../core/requests.ts';
import { sessionStatusSchema } from '../core/store.ts';
import { usageSchema } from '../core/usage.ts';
import type { SessionSummary } from '../session/api.ts';

/** A session id that a client may choose. A URL cannot hold `.` or `..` as a segment. */
export const sessionIdSchema = z
  .string()
  .min(1)
  .max(256)
  .refine((id) => id !== '.' && id !== '..' && id.isWellFormed(), 'must be able to stand in a URL');

/** The value of an `Idempotency-Key` header. */
export const idempotencyKeySchema = z.string().min(1).max(200);

/** A whole number in a query string. */
export const countParameter = z
  .string()
  .regex(/^\d{1,9}$/, 'expected a whole number')
  .transform(Number);

/** The query of a route that takes a command. */
export const waitQuerySchema = z.strictObject({
  wait: z.stringbool().default(false).describe('Respond at the next pause or end, with the outcome.'),
});

/** The body that creates a session. */
export const creationSchema = z.strictObject({
  id: sessionIdSchema.optional(),
  message: messageInputSchema.optional(),
});

/** What a command gets back. */
export const receiptSchema = z.object({
  id: z.string().describe('The session.'),
  key: z
    .string()
    .optional()
    .describe('The key in the `accepted` event, if the request had an Idempotency-Key.'),
  outcome: outcomeSchema.optional().describe('Only with `wait`.'),
});
export type Receipt = z.infer<typeof receiptSchema>;

/** One session, read from its journal. */
export const summarySchema = z.object({
  id: z.string(),
  status: sessionStatusSchema,
  position: z.int(),
  mode: permissionModeSchema,
  grants: z.array(z.string()),
  usage: usageSchema,
  pending: z.array(pendingRequestSchema),
}) satisfies z.ZodType<SessionSummary>;

/** One page of sessions. */
export const sessionPageSchema = z.object({
  sessions: z.array(
    z.object({ id: z.string(), status: sessionStatusSchema, position: z.int(), updatedAt: z.number() }),
  ),
  next: z.string().optional().describe('Pass it as `after` for the next page.'),
});
export type SessionPage = z.infer<typeof sessionPageSchema>;

/** A pending request, with the session that it waits in. */
export const waitingSchema = pendingRequestSchema.extend({ sessionId: z.string() });
export type Waiting = z.infer<typeof waitingSchema>;
