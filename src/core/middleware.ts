import type { Awaitable } from './awaitable.ts';
import type { MessageInput } from './commands.ts';
import type { ContentBlock, Message } from './messages.ts';
import type { Model, ModelRequest, ModelResponse } from './model.ts';
import type { Ending, Outcome } from './outcome.ts';
import type { Decision } from './permission.ts';
import type { WorkerPath } from './requests.ts';
import type { Scope, Tool, ToolResult, ToolState } from './tool.ts';

/** Where a hook is running. Hooks also run in workers. */
export interface HookScope<Context = unknown> extends Scope<Context> {
  agentName: string;
  /** A worker has a reply id of its own. */
  replyId: string;
  path: WorkerPath;
  state: ToolState;
}

/** An onion layer: call `next` with the same or changed input, or return without it to short-circuit. */
export type Hook<Input, Result, Context, Returned = Result> = (
  input: Input,
  next: (input: Input) => Promise<Result>,
  scope: HookScope<Context>,
) => Awaitable<Returned>;

/** The start of a stretch of work. There is no `message` when a reply goes on after a pause or a crash. */
export interface ReplyInput {
  message?: ContentBlock[];
}

/** One attempt at a model call. */
export interface ModelCallInput {
  model: Model;
  request: ModelRequest;
  purpose: 'reply' | 'summary';
  signal: AbortSignal;
  /** Set it to hold back the stream, so that people see only the response that the hook returns. */
  silent?: boolean;
}

/** A call whose input has been validated. */
export interface CallInput {
  name: string;
  toolCallId: string;
  input: unknown;
  tool: Tool;
}

/** A call that is about to run. */
export interface ToolCallInput extends CallInput {
  /** The one that `execute` gets. */
  readonly signal: AbortSignal;
}

/** The older part of a conversation, and the summary of what came before it. */
export interface CompactionInput {
  messages: readonly Message[];
  summary: string | undefined;
}

/** Hooks around the engine's steps. The first middleware in the list is outermost. */
export interface Middleware<Context = unknown> {
  /**
   * Screens all that a person writes before the journal has it: messages, steering, answers and reasons for a
   * denial. It returns what is to be kept, or throws to refuse the command. Hooks chain in order.
   */
  message?: (message: ContentBlock[], scope: Scope<Context>) => Awaitable<MessageInput>;
  /**
   * Around a reply, from its start or resumption to its pause or end. It can change the message, answer in
   * the model's place, change a finished answer, or call `next` again with a message to get another round.
   * A pause and an interrupt stand, whatever it returns.
   */
  reply?: Hook<ReplyInput, Outcome, Context, Outcome | Ending>;
  /** Around each attempt. */
  modelCall?: Hook<ModelCallInput, ModelResponse, Context>;
  /** Around each decision. It cannot lift a deny rule, nor the question before a repeat of an unknown call. */
  permission?: Hook<CallInput, Decision, Context>;
  /** Around `execute`. `next` works once, and changed input is validated and held to the deny rules again. */
  tool?: Hook<ToolCallInput, ToolResult, Context>;
  /** Around the writing of a summary. */
  compaction?: Hook<CompactionInput, string, Context>;
  /** Rewrites the system prompt. Hooks chain in order. A prompt that keeps changing defeats caching. */
  instructions?: (instructions: string, scope: HookScope<Context>) => Awaitable<string>;
  /** Before each step: a note to add to the conversation, if any. Unlike a new prompt, it keeps caches warm. */
  hint?: (
    step: { iteration: number; contextUsed: number },
    scope: HookScope<Context>,
  ) => Awaitable<string | undefined>;
}
