import { z } from 'zod';
import { errorInfoSchema } from '../core/errors.ts';
import { assistantMessageSchema, contentBlockSchema } from '../core/messages.ts';
import { endingSchema } from '../core/outcome.ts';
import { permissionModeSchema } from '../core/permission.ts';
import { answerSchema, requestSchema } from '../core/requests.ts';
import { usageSchema } from '../core/usage.ts';
import {
  callPlanSchema,
  finishSchema,
  limitSchema,
  queuedSchema,
  resultSchema,
  retrySchema,
  stateSchema,
} from './state.ts';

function record<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<Shape & { type: z.ZodLiteral<Type> }> {
  return z.object({ ...shape, type: z.literal(type) });
}

const id = z.string();
const callId = z.string();
const spending = { usage: usageSchema, cost: z.number().optional() };
const scratchChanges = z.array(z.object({ key: z.string(), value: z.unknown().optional() }));

const plannedCallSchema = callPlanSchema.extend({
  /** Set, even if empty, when the tool takes narration, which is then not part of its input. */
  summary: z.string().optional(),
  workerSummaries: z.array(z.string()).optional(),
});
/** What a `model_responded` record says of each call in its message. */
export type PlannedCall = z.infer<typeof plannedCallSchema>;

const bodySchema = z.lazy(() =>
  z.discriminatedUnion('type', [
    // The session.
    record('session_created', { version: z.int() }),
    /** Replaces all that came before: a restored snapshot, or the start of a fork. */
    record('checkpoint', { state: stateSchema }),
    /** A writer took over unfinished work. */
    record('recovered', {}),
    /** A writer is done. */
    record('rested', { mark: z.string() }),
    record('command_settled', {
      key: z.string(),
      messageId: id.optional(),
      refusal: errorInfoSchema.optional(),
    }),
    record('mode_set', { mode: permissionModeSchema }),
    record('scratch_set', { changes: scratchChanges }),
    record('usage_added', spending),

    // Messages.
    record('message_queued', { message: queuedSchema }),
    record('message_delivered', { id }),
    record('message_screened', { content: z.array(contentBlockSchema) }),
    record('hint_added', { id, text: z.string() }),

    // A reply.
    record('reply_started', { id, messageId: id, screening: z.literal(true).optional() }),
    record('wrap_up_started', { limit: limitSchema }),
    record('output_accepted', { value: z.unknown() }),
    record('output_rejected', { problem: z.string() }),
    record('interrupt_requested', { reason: z.enum(['interrupt', 'timeout']) }),
    record('paused', { status: z.enum(['asking', 'submitted']) }),
    record('reply_ended', { ending: endingSchema }),

    // The model.
    record('model_responded', {
      message: assistantMessageSchema,
      calls: z.array(plannedCallSchema),
      finish: finishSchema,
      durationMs: z.number(),
      /** The size of the request and the response together, reported or estimated. */
      tokens: z.number(),
      ...spending,
    }),
    record('retry_scheduled', { retry: retrySchema, reason: z.string() }),
    record('compaction_requested', { reason: z.enum(['manual', 'overflow']) }),
    record('compacted', { from: z.int(), summary: z.string().optional(), error: z.string().optional() }),

    // A call.
    record('call_parked', { callId, request: requestSchema }),
    record('call_answered', { callId, answer: answerSchema }),
    record('call_started', {
      callId,
      subtasks: z.array(z.object({ prompt: z.string(), summary: z.string() })).optional(),
    }),
    record('call_finished', {
      callId,
      ...resultSchema.shape,
      /** It may or may not have taken effect. */
      unknown: z.literal(true).optional(),
      /** The whole text, if `content` was cut. */
      whole: z.string().optional(),
      changes: scratchChanges.optional(),
    }),
  ]),
);

/** A record before the writer stamps it. */
export type RecordBody = z.infer<typeof bodySchema>;

/** One entry of a journal. `thread` is absent for the root agent. */
export const recordSchema = z
  .object({ position: z.int().positive(), at: z.number(), thread: z.string().optional() })
  .and(bodySchema);
export type JournalRecord = z.infer<typeof recordSchema>;

/** The record of one type. */
export type RecordOf<Type extends RecordBody['type']> = Extract<JournalRecord, { type: Type }>;

/** The body of one type. */
export type BodyOf<Type extends RecordBody['type']> = Extract<RecordBody, { type: Type }>;
