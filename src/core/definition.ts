import type { Awaitable } from './awaitable.ts';
import type { Middleware } from './middleware.ts';
import type { Model } from './model.ts';
import type { Ending } from './outcome.ts';
import type { PermissionOptions } from './permission.ts';
import type { Schema } from './schema.ts';
import type { Scope, ToolResult, Tools, Toolset } from './tool.ts';

/** What makes one agent differ from another. A worker is defined the same way. */
export interface AgentDefinition<Context = unknown> {
  /** For traces and inspectors. */
  name?: string;
  /** A worker without one uses its parent's, with its parent's fallbacks. */
  model?: Model;
  /** Tried in order once the model's attempts are spent. */
  fallback?: Model | readonly Model[];
  instructions?: string | ((scope: Scope<Context>) => Awaitable<string>);
  tools?: Tools<Context>;
  toolsets?: readonly Toolset<Context>[];
  /** A worker's rules are added to its parent's, and the session's mode holds. */
  permissions?: PermissionOptions;
  /** A worker's run inside its parent's. */
  middleware?: readonly Middleware<Context>[];
  /** Model calls in one reply before it is wrapped up. 50 by default. */
  maxIterations?: number;
  /** The shape of the answer, which must be JSON data. */
  output?: Schema;
}

/** One piece of delegated work. */
export interface Subtask {
  prompt: string;
  /** A few words for people. */
  summary: string;
}

/** Makes a tool run child agents, each with a fresh conversation, inside the caller's session. */
export interface Delegation<Input = unknown, Context = unknown> {
  agent: AgentDefinition<Context>;
  subtasks(input: Input): readonly Subtask[];
  /** The call's result, from the workers' endings in order. */
  report(endings: readonly Ending[], input: Input): ToolResult;
  /** How many workers run at once. 4 by default. */
  concurrency?: number;
  /** How long one worker may run without a pause. */
  timeoutMs?: number;
}
