import { z } from 'zod';
import { errorInfoSchema } from '../core/errors.ts';
import { contentBlockSchema, messageSchema, resultStatusSchema } from '../core/messages.ts';
import { endingSchema } from '../core/outcome.ts';
import { permissionModeSchema } from '../core/permission.ts';
import { answerSchema, requestSchema } from '../core/requests.ts';
import { NO_USAGE, usageSchema } from '../core/usage.ts';

/** The version of the journal and snapshot formats. */
export const FORMAT_VERSION = 1;

/** The key of the root agent's thread. */
export const ROOT = 'root';

const count = z.int().nonnegative();

/** What the engine noted about a call when the model made it. */
export const callPlanSchema = z.object({
  /** It may run beside its neighbours. */
  parallel: z.boolean(),
  /** Its outcome is never in doubt, because it changes nothing. */
  readOnly: z.literal(true).optional(),
  /** Why it cannot run at all, such as arguments that were cut off. */
  problem: z.string().optional(),
});

/** A call's result. */
export const resultSchema = z.object({ status: resultStatusSchema, content: z.array(contentBlockSchema) });
export type Result = z.infer<typeof resultSchema>;

const callSchema = z.lazy(() =>
  callPlanSchema.extend({
    id: z.string(),
    providerId: z.string().optional(),
    tool: z.string(),
    /** As it will be validated: without narration, and as edited by an approval. */
    input: z.unknown(),
    edited: z.literal(true).optional(),
    idempotencyKey: z.string(),
    request: requestSchema.optional(),
    /** The answer to the last request, until it has been acted on. */
    answered: z.object({ kind: requestSchema.shape.kind, answer: answerSchema }).optional(),
    /** How often it was started. More than none, without a result, means that it may have taken effect. */
    starts: count,
    /** How many workers it started. */
    workers: count.optional(),
    result: resultSchema.optional(),
  }),
);
/** One call of the current step. */
export type Call = z.infer<typeof callSchema>;

/** A message that has been accepted and has not reached the conversation. */
export const queuedSchema = z.object({
  id: z.string(),
  /** `reply` starts a reply; `steer` joins the open one; `observe` joins it without asking for a response. */
  kind: z.enum(['reply', 'steer', 'observe']),
  content: z.array(contentBlockSchema),
});
export type Queued = z.infer<typeof queuedSchema>;

/** The next attempt at a model call, and the earliest time for it. */
export const retrySchema = z.object({ modelIndex: count, attempt: count, until: z.number() });

/** Why a reply is being wrapped up. */
export const limitSchema = z.enum(['max_iterations', 'budget']);
export type Limit = z.infer<typeof limitSchema>;

/** How a model response ended. */
export const finishSchema = z.enum(['stop', 'length', 'refusal', 'pause', 'interrupted']);

const replySchema = z.lazy(() =>
  z.object({
    id: z.string(),
    /** The opening message, while `reply` middleware has not yet let it through. */
    screening: queuedSchema.optional(),
    iteration: count,
    /** The last response, until a newer message asks for another. */
    step: z.object({ finish: finishSchema, made: z.enum(['answer', 'calls', 'reasoning']) }).optional(),
    /** The text of the last response. */
    text: z.string(),
    /** The current step's calls, until all have results. */
    calls: z.array(callSchema),
    /** Requests answered since the last pause: answering one of them again is a lost race. */
    answered: z.array(z.string()),
    output: z.object({ value: z.unknown() }).optional(),
    /** What was wrong with each invalid structured output. */
    badOutputs: z.array(z.string()),
    /** Responses in a row whose calls could not be parsed. */
    garbled: count,
    /** Requests in a row that the provider found too long. */
    overflows: count,
    wrapUp: z.object({ limit: limitSchema, rounds: count }).optional(),
    interrupt: z.enum(['interrupt', 'timeout']).optional(),
    paused: z.enum(['asking', 'submitted']).optional(),
    usage: usageSchema,
    /** What counts against a budget: as reported, or else estimated. */
    tokens: z.number(),
    cost: z.number(),
    runningMs: z.number(),
  }),
);
/** An open reply. */
export type Reply = z.infer<typeof replySchema>;

const threadSchema = z.lazy(() =>
  z.object({
    parent: z
      .object({ thread: z.string(), callId: z.string(), index: count, summary: z.string() })
      .optional(),
    messages: z.array(messageSchema),
    /** The model sees `summary` in place of the messages before `from`. */
    view: z.object({ from: count, summary: z.string().optional() }),
    /** The size of a request that held the first `messages` messages. */
    measured: z.object({ tokens: z.number(), messages: count }),
    compaction: z.enum(['manual', 'overflow']).optional(),
    retry: retrySchema.optional(),
    queue: z.array(queuedSchema),
    reply: replySchema.optional(),
    last: z.object({ ending: endingSchema, usage: usageSchema }).optional(),
    /** What tools and middleware keep, under `safeKey`s. */
    scratch: z.record(z.string(), z.unknown()),
  }),
);
/** One conversation: the root agent's, or a worker's while its call is open. */
export type Thread = z.infer<typeof threadSchema>;

/** The fold of a journal, which is also the snapshot format. */
export const stateSchema = z.lazy(() =>
  z.object({
    version: z.literal(FORMAT_VERSION),
    sessionId: z.string(),
    position: count,
    /** The time of the last record. */
    at: z.number(),
    /** Marks of the latest points of rest, by which a snapshot shows that it descends from a stored state. */
    lineage: z.array(z.string()),
    threads: z.record(z.string(), threadSchema),
    mode: permissionModeSchema.optional(),
    grants: z.array(z.string()),
    /** Calls that may or may not have taken effect. A repeat of one asks. */
    unknown: z.array(z.object({ tool: z.string(), input: z.unknown() })),
    /** Commands that came with a key, under `safeKey`s. */
    commands: z.record(z.string(), z.object({ position: count, refusal: errorInfoSchema.optional() })),
    /** The whole text of results that were cut, by call id. */
    offloaded: z.record(z.string(), z.string()),
    usage: usageSchema,
  }),
);
/** The state of a session. Only `apply` changes it. */
export type State = z.infer<typeof stateSchema>;

/** A user's key as an object key that cannot be `__proto__` or an inherited name. */
export function safeKey(key: string): string {
  return `$${key}`;
}

/** The key of a worker's thread. */
export function workerKey(callId: string, index: number): string {
  return `${callId}/${index}`;
}

/** A conversation with nothing in it. */
export function emptyThread(): Thread {
  return { messages: [], view: { from: 0 }, measured: { tokens: 0, messages: 0 }, queue: [], scratch: {} };
}

/** The state of a session without records. */
export function emptyState(sessionId: string): State {
  return {
    version: FORMAT_VERSION,
    sessionId,
    position: 0,
    at: 0,
    lineage: [],
    threads: { [ROOT]: emptyThread() },
    grants: [],
    unknown: [],
    commands: {},
    offloaded: {},
    usage: NO_USAGE,
  };
}
