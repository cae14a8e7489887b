import { z } from 'zod';
import { errorInfoSchema } from './errors.ts';
import { pendingRequestSchema } from './requests.ts';
import { usageSchema } from './usage.ts';

const doneSchema = z.object({
  status: z.literal('done'),
  text: z.string(),
  output: z.unknown().optional(),
  reason: z.enum(['completed', 'max_iterations', 'budget', 'length', 'refusal']),
});
const interruptedSchema = z.object({ status: z.literal('interrupted'), text: z.string() });
const failedSchema = z.object({ status: z.literal('failed'), error: errorInfoSchema });

/** How a reply ended. */
export const endingSchema = z.discriminatedUnion('status', [doneSchema, interruptedSchema, failedSchema]);
export type Ending = z.infer<typeof endingSchema>;

/** Why a finished reply stopped. */
export type DoneReason = z.infer<typeof doneSchema>['reason'];

const spent = { usage: usageSchema };
const pending = z.array(pendingRequestSchema);

/** Where a run stopped: at the reply's end, or at a pause. `usage` is the reply's so far, workers included. */
export const outcomeSchema = z.discriminatedUnion('status', [
  doneSchema.extend(spent),
  z.object({ status: z.literal('asking'), pending, ...spent }),
  z.object({ status: z.literal('submitted'), pending, ...spent }),
  interruptedSchema.extend(spent),
  failedSchema.extend(spent),
]);
type AnyOutcome = z.infer<typeof outcomeSchema>;

/** Where a run stopped. `output` is there when the agent has an `output` schema and the model met it. */
export type Outcome<Output = unknown> =
  | Exclude<AnyOutcome, { status: 'done' }>
  | (Omit<Extract<AnyOutcome, { status: 'done' }>, 'output'> & { output?: Output });
