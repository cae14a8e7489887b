import type { Awaitable } from './awaitable.ts';
import type { Delegation } from './definition.ts';
import type { ContentBlock } from './messages.ts';
import type { CallPreview, Subject } from './permission.ts';
import type { Infer, JsonSchema, Schema } from './schema.ts';

/** A tool name that every provider accepts. */
export const TOOL_NAME = /^[\w-]{1,64}$/;

/** JSON values that are kept in the journal, one set for each agent and each worker. */
export interface ToolState {
  get(key: string): unknown;
  /** `undefined` removes the key. A tool's changes are saved together with its result. */
  set(key: string, value: unknown): void;
}

/** What every user function is told. */
export interface Scope<Context = unknown> {
  sessionId: string;
  /** What the agent's `context` function built for this session. */
  context: Context;
}

/** What `execute` is given beside its input. */
export interface ToolContext<Context = unknown> extends Scope<Context> {
  /** Aborted on interrupt, on timeout and when the agent closes. */
  signal: AbortSignal;
  toolCallId: string;
  /** The same on every run of this call, in any process. */
  idempotencyKey: string;
  /** Shows the person a piece of progress. The model does not see it. */
  progress: (text: string) => void;
  /** Asks the person while the call stays running. Undefined if they decline, or in a mode that never asks. */
  ask: (question: string, choices?: readonly string[]) => Promise<string | undefined>;
  /** Whether this call may show the file at a resolved, absolute path. For filtering search results. */
  canRead: (path: string) => boolean;
  state: ToolState;
}

/** Something that the model can call. Define one with `tool()`. */
export interface Tool<Input = unknown, Context = unknown> {
  description: string;
  inputSchema: Schema<Input>;
  /** What the model is shown, where that cannot or should not be derived from `inputSchema`. */
  jsonSchema?: JsonSchema;
  /** It changes nothing, so it runs unasked, in parallel, and again after a crash. */
  readOnly?: boolean;
  /** A third party says that it changes nothing: it runs unasked, but never again after a crash. */
  readOnlyHint?: boolean;
  /** Running it twice with one `idempotencyKey` has the effect of once, so a crash reruns it. */
  idempotent?: boolean;
  /** It may run beside its neighbours in a response. The default is `readOnly`. */
  concurrencySafe?: boolean;
  timeoutMs?: number;
  /** Whether to ask first. By default every tool asks unless it is read-only. Rules come first. */
  approval?: 'always' | 'never' | ApprovalCheck<Input, Context>['check'];
  /** Lets the model add `summary` and `communication` arguments. Neither reaches `execute`. */
  narrated?: boolean;
  /** What the call would touch, for rules with patterns. */
  subjects?(input: Input): Awaitable<readonly Subject[]>;
  /** The call in a person's terms, for an approval request. */
  preview?(input: Input, scope: Scope<Context> & { state: ToolState }): Awaitable<CallPreview>;
  /**
   * Returns text, JSON data, content blocks or `toolResult()`. A generator's chunks are shown as progress and,
   * unless it returns a value, merged into the result. Without `execute`, `question` and `delegate` the tool is external.
   */
  execute?(input: Input, context: ToolContext<Context>): unknown;
  /** Makes the call a question: the session parks, and the person's answer is the result. */
  question?(input: Input): { content: string; choices?: readonly string[] };
  /** Makes the call run child agents. */
  delegate?: Delegation<Input, Context>;
}

/** A method, so that a tool of any input fits a record of tools. */
interface ApprovalCheck<Input, Context> {
  check(input: Input, scope: Scope<Context>): Awaitable<boolean>;
}

/** Tools by name. */
export type Tools<Context = unknown> = Record<string, Tool<unknown, Context>>;

/** Defines a tool, inferring its input from the schema. */
export function tool<S extends Schema, Context = unknown>(
  definition: Omit<Tool<Infer<S>, Context>, 'inputSchema'> & { inputSchema: S },
): Tool<Infer<S>, Context> {
  return definition as Tool<Infer<S>, Context>; // `S` yields `Infer<S>` by definition.
}

/** A result in full. */
export interface ToolResult {
  content: ContentBlock[];
  isError?: boolean;
  /** The call may or may not have taken effect, so a repeat of it asks first. */
  outcomeUnknown?: boolean;
}

/** What a toolset offers at one moment. Return the same object for as long as nothing has changed. */
export interface ToolsetContents<Context = unknown> {
  tools: Tools<Context>;
  /** Added to the system prompt. */
  instructions?: string;
  /** For tools that exist but are switched off: what to tell a model that calls one. */
  unavailable?: Record<string, string>;
}

/** A source of tools that can change, such as an MCP server. */
export interface Toolset<Context = unknown> {
  /** Set where the tools' names derive from it. An agent's toolsets cannot share one. */
  readonly name?: string;
  /** Called before every step, so it must be cheap when nothing has changed. */
  load(scope: {
    state: Pick<ToolState, 'get'>;
    warn: (message: string) => void;
  }): Awaitable<ToolsetContents<Context>>;
  close?(): Promise<void>;
}
