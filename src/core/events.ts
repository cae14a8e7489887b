import { z } from 'zod';
import { errorCodeSchema } from './errors.ts';
import { messageSchema, resultStatusSchema } from './messages.ts';
import { outcomeSchema } from './outcome.ts';
import { pendingRequestSchema, workerPathSchema } from './requests.ts';
import { usageSchema } from './usage.ts';

/** `seq` is the journal position times this, plus the event's place after that record. */
export const SEQ_STRIDE = 10_000_000;

/** The journal position of an event: of its own record if it is durable, else of the last record before it. */
export function positionOf(event: { seq: number }): number {
  return Math.floor(event.seq / SEQ_STRIDE);
}

const envelope = {
  sessionId: z.string(),
  /** Empty for an event outside any reply. */
  replyId: z.string(),
  /** Grows with every event of a session, across restarts too. It has gaps. */
  seq: z.number(),
  /** Milliseconds since 1970. */
  at: z.number(),
  /** Set on events that come from the journal and can be read again. The others exist only live. */
  durable: z.literal(true).optional(),
};

function event<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & typeof envelope & Shape> {
  return z.object({ type: z.literal(type), ...envelope, ...shape }) as never; // A generic spread loses its keys.
}

const content = z.string();
const toolCallId = z.string();
const messageId = z.string();
const worker = { toolCallId, workerIdx: z.int(), path: workerPathSchema };

/** Everything that a session emits. Like the other large schemas, it is built on first use. */
export const agentEventSchema = z.lazy(() =>
  z.discriminatedUnion('type', [
    // A reply: one start and one end, with any number of pauses between.
    event('reply_start', { messageId, content }),
    event('paused', { outcome: outcomeSchema }),
    event('response', { content }),
    event('error', { content, code: errorCodeSchema }),
    event('reply_end', { outcome: outcomeSchema }),
    /** Live. The agent chart entered a state or, with `toolCallId`, that call's chart did. */
    event('state', { state: z.string(), toolCallId: toolCallId.optional() }),

    // Input. A message that starts a reply at once is in `reply_start` alone.
    event('message_queued', { messageId, content, steering: z.boolean() }),
    event('message_delivered', { messageId, content }),
    /** A command with a key was taken. `messageId` is set if it will start a reply of its own. */
    event('accepted', { key: z.string(), messageId: messageId.optional() }),
    event('refused', { key: z.string().optional(), content, code: errorCodeSchema }),
    /** The session begins or continues from a snapshot or a fork: this replaces all that came before. */
    event('restored', { messages: z.array(messageSchema), pending: z.array(pendingRequestSchema) }),

    // The model. All but `model_call_end`, `retry`, `compaction` and exact `usage` are live.
    event('model_call_start', { provider: z.string(), model: z.string(), attempt: z.int() }),
    event('reasoning', { content }),
    event('token', { content }),
    event('tool_call_delta', { content, toolCallId, tool: z.string() }),
    /** `text` and `reasoning` are whole, and replace what streamed. */
    event('model_call_end', {
      messageId,
      model: z.string(),
      finish: z.enum(['stop', 'length', 'refusal', 'pause', 'interrupted']),
      durationMs: z.number(),
      text: z.string(),
      reasoning: z.string(),
    }),
    event('usage', {
      ...usageSchema.partial({ cacheReadTokens: true, cacheCreationTokens: true }).shape,
      estimated: z.literal(true).optional(),
    }),
    /** Discard the partial text: the model is called again after `delayMs`. */
    event('retry', { content, attempt: z.int(), delayMs: z.number(), fallback: z.boolean() }),
    /** `content` is the summary. With `error` the summariser failed. */
    event('compaction', { content, messagesCompacted: z.int(), error: z.string().optional() }),

    // Tools: one `tool_call` and one `tool_result` for each call.
    event('tool_call', {
      content,
      tool: z.string(),
      toolCallId,
      input: z.unknown(),
      summary: z.string(),
      workerSummaries: z.array(z.string()),
    }),
    /** Live. The model's note to the person, whole so far, or one piece of a running tool's progress. */
    event('tool_communication', {
      content,
      toolCallId,
      toolName: z.string(),
      source: z.enum(['model', 'tool']),
    }),
    event('tool_result', {
      content,
      toolCallId,
      tool: z.string(),
      isError: z.boolean(),
      status: resultStatusSchema,
    }),

    // Requests, from any depth. Each is durable before it is announced.
    /** `kind` is `approval` or `uncertain`. */
    event('approval_required', pendingRequestSchema.shape),
    event('input_required', { ...pendingRequestSchema.shape, content }),
    event('external_required', pendingRequestSchema.shape),
    /** A request no longer waits: it was answered, withdrawn or interrupted. `input` is an approver's edit. */
    event('request_closed', { id: z.string(), toolCallId, input: z.unknown().optional() }),

    // Workers. `toolCallId` is the delegating call.
    event('subagent_event', {
      ...worker,
      content,
      eventType: z.enum(['worker_tool_call', 'worker_tool_result']),
      success: z.boolean(),
      summary: z.string(),
    }),
    event('worker_done', { ...worker, success: z.boolean() }),
  ]),
);
export type AgentEvent = z.infer<typeof agentEventSchema>;

/** The event of one type. */
export type EventOf<Type extends AgentEvent['type']> = Extract<AgentEvent, { type: Type }>;

/** An event before the session stamps it. */
export type EventBody = AgentEvent extends infer Each
  ? Each extends AgentEvent
    ? Omit<Each, keyof typeof envelope>
    : never
  : never;
