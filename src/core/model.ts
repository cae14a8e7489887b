import type { Message, ReasoningBlock, TextBlock } from './messages.ts';
import type { JsonSchema } from './schema.ts';
import type { Usage } from './usage.ts';

/** A tool as the model sees it. */
export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonSchema;
}

/** Whether the model may, must not or must call a tool. */
export type ToolChoice = 'auto' | 'none' | 'required' | { name: string };

/** One request. Each message and the `tools` array keep their identity between steps, for caching. */
export interface ModelRequest {
  instructions: string;
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  toolChoice: ToolChoice;
  /** An object schema for the answer. Set only for a model with `nativeOutput`. */
  output?: JsonSchema;
  /**
   * Changes whenever the request stops being an extension of earlier ones: other instructions, other tools,
   * a compaction. Reasoning that is bound to its prefix is valid only where `origin.prefix` equals this.
   */
  prefix: string;
  /** Stable for a conversation, for providers that route their prompt cache by a key. */
  cacheKey?: string;
}

/** A call as the model wrote it. The engine parses `arguments`; an adapter never repairs them. */
export interface RawToolCall {
  type: 'tool_call';
  providerId?: string;
  name: string;
  arguments: string;
  meta?: Record<string, unknown>;
}

/** Why the model stopped. Calls are inferred from the content. `pause` asks to be called again. */
export type FinishReason = 'stop' | 'length' | 'refusal' | 'pause';

/** A whole response. */
export interface ModelResponse {
  content: (TextBlock | ReasoningBlock | RawToolCall)[];
  finish: FinishReason;
  usage: Usage;
  /** The provider's id for the response. */
  id?: string;
}

/** Where an adapter reports a response while it streams. */
export interface ModelStream {
  text(delta: string): void;
  reasoning(delta: string): void;
  /** A reasoning block is complete and signed, so it may be kept if the stream is interrupted. */
  reasoned(block: ReasoningBlock): void;
  /** `index` is the call's place among the response's calls, from 0. `name` is given every time. */
  toolCall(index: number, name: string, argumentsDelta: string): void;
  /** The prompt's size, if the provider tells it before the end. */
  inputTokens(count: number): void;
}

/** A language model behind some wire format. */
export interface Model {
  /** Such as `openai`, `anthropic` or `deepseek`. */
  readonly provider: string;
  readonly id: string;
  /** In tokens. */
  readonly contextWindow: number;
  /** Whether the provider can hold the answer to `request.output`. */
  readonly nativeOutput?: boolean;
  /**
   * Makes one attempt; the engine retries. It rejects with a `ModelError`, also for a stream that is cut or
   * stalls, and rejects with anything once `signal` is aborted.
   */
  generate(
    request: ModelRequest,
    options: { signal: AbortSignal; stream: ModelStream },
  ): Promise<ModelResponse>;
}
