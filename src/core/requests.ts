import { z } from 'zod';

/** What a session is waiting for, as the journal holds it. */
export const requestSchema = z.object({
  /** Fresh for every request, and never reused. */
  id: z.string(),
  kind: z.enum(['approval', 'question', 'external', 'uncertain']),
  /** The question, or what the call would do in plain words. */
  description: z.string(),
  /** The real command, or the tool's name and input. */
  command: z.string(),
  /** What could go wrong. Empty when there is nothing to say. */
  headsUp: z.string(),
  /** A question's suggested answers. Free text is accepted too. */
  choices: z.array(z.string()),
  /** The allow rules that `remember` would store. */
  rules: z.array(z.string()),
  diff: z.string().optional(),
});
export type Request = z.infer<typeof requestSchema>;

/** The way from the root agent down to a worker: one step for each delegating call. Empty at the root. */
export const workerPathSchema = z.array(z.object({ toolCallId: z.string(), workerIdx: z.int() }));
export type WorkerPath = z.infer<typeof workerPathSchema>;

/** A worker's place in the tree, counted from 1. */
export function workerName(path: WorkerPath): string {
  return `Worker ${path.map(({ workerIdx }) => workerIdx + 1).join('.')}`;
}

/** A request that `session.resume` can answer. */
export const pendingRequestSchema = requestSchema.extend({
  tool: z.string(),
  toolCallId: z.string(),
  input: z.unknown(),
  /** The same every time this call is run or handed out. */
  idempotencyKey: z.string(),
  path: workerPathSchema,
});
export type PendingRequest = z.infer<typeof pendingRequestSchema>;

/** An answer to one request. */
export const answerSchema = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('approve'),
    input: z.unknown().optional(),
    remember: z.boolean().optional(),
  }),
  z.strictObject({ type: z.literal('deny'), reason: z.string().optional() }),
  z.strictObject({ type: z.literal('answer'), text: z.string() }),
  z.strictObject({
    type: z.literal('result'),
    output: z.unknown().optional(),
    isError: z.boolean().optional(),
  }),
]);
export type Answer = z.infer<typeof answerSchema>;

/** Answers by request id. */
export type Answers = Record<string, Answer>;
