import { isRecord } from '../../core/json.ts';
import type { ReasoningBlock } from '../../core/messages.ts';
import type { FinishReason, ModelResponse, ModelStream } from '../../core/model.ts';
import { StreamedText } from '../../core/streamed-text.ts';
import type { Usage } from '../../core/usage.ts';
import { deltaPattern, deltaText, INDEX, inertField, TEXT } from '../delta-pattern.ts';
import { ReportedError } from '../failures.ts';
import { finalContent, type Progress, type Reader, tokenCount } from '../wire.ts';
import { CallAssembler, type CallFragment } from './calls.ts';

interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  cached_tokens?: number;
  prompt_cache_hit_tokens?: number;
  prompt_tokens_details?: {
    cached_tokens?: number;
    cache_write_tokens?: number;
    cache_creation_input_tokens?: number;
  } | null;
}

/** Mistral's form of content. */
interface ContentPart {
  text?: string;
  thinking?: ContentPart[];
}

interface Delta {
  content?: string | ContentPart[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  reasoning_details?: Record<string, unknown>[] | null;
  tool_calls?: CallFragment[] | null;
}

/** A chunk, with the extensions of the compatible servers. */
export interface ChatChunk {
  id?: string;
  object?: string;
  choices?:
    | { index?: number; delta?: Delta | null; finish_reason?: string | null; usage?: ChatUsage }[]
    | null;
  usage?: ChatUsage | null;
  error?: unknown;
}

const IN_CHUNK = inertField(
  ['choices', 'usage', 'error', 'object'],
  [String.raw`"object":"chat\.completion\.chunk"`, '"usage":null'],
);
const IN_CHOICE = inertField(
  ['index', 'delta', 'usage', 'finish_reason'],
  ['"index":0', '"finish_reason":null'],
);

const DELTA = deltaPattern(
  String.raw`(?:${IN_CHUNK},)*"choices":\[\{(?:${IN_CHOICE},)*"delta":\{(?:"role":"assistant",|"\w+":null,)*`,
  `(?:"(content|reasoning_content|reasoning)":${TEXT}`,
  String.raw`|"tool_calls":\[\{"index":${INDEX},"function":\{"arguments":${TEXT}\}\}\])`,
  // A key that came again would replace its value.
  String.raw`(?:,"role":"assistant"|,"(?!\1"|tool_calls")\w+":null)*\}(?:,${IN_CHOICE})*\}\](?:,${IN_CHUNK})*`,
);

function finishOf(reason: string): FinishReason {
  if (/length|max_tokens/i.test(reason)) return 'length';
  if (/error|abort|insufficient|malformed/i.test(reason))
    throw new Error(`the server stopped with "${reason}"`);
  return /content_filter|safety|sensitive|refusal|recitation/i.test(reason) ? 'refusal' : 'stop';
}

function usageOf(usage: ChatUsage): Usage {
  const details = usage.prompt_tokens_details;
  const inputTokens = tokenCount(usage.prompt_tokens);
  const completion = tokenCount(usage.completion_tokens);
  // xAI and Gemini count reasoning in the total but not in the completion.
  const rest = inputTokens === null ? 0 : (tokenCount(usage.total_tokens) ?? 0) - inputTokens;

  return {
    inputTokens,
    outputTokens: completion === null ? null : Math.max(completion, rest),
    cacheReadTokens: tokenCount(
      details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
    ),
    cacheCreationTokens: tokenCount(details?.cache_write_tokens ?? details?.cache_creation_input_tokens),
  };
}

/** OpenRouter streams each signed detail in pieces, and wants it back whole. */
function mergeDetail(details: Record<string, unknown>[], piece: Record<string, unknown>): void {
  const last = details.at(-1);
  const field = ['text', 'summary'].find((name) => piece.type === `reasoning.${name}`);
  if (!last || !field || last.type !== piece.type || last.index !== piece.index || last.signature) {
    details.push({ ...piece });
    return;
  }

  const [before, more] = [last[field], piece[field]].map((text) => (typeof text === 'string' ? text : ''));
  last[field] = `${before}${more}`;
  if (piece.signature) last.signature = piece.signature;
}

/** Reads a Chat Completions stream. The response is whole once it has a finish reason. */
export class ChatReader implements Reader<ChatChunk> {
  readonly #stream: ModelStream;
  #assembler: CallAssembler | undefined;
  #id: string | undefined;
  readonly #text = new StreamedText();
  readonly #reasoning = new StreamedText();
  #reasoningField: string | undefined;
  #details: Record<string, unknown>[] | undefined;
  /** Reasoning has come, and nothing else has yet. */
  #thinking = false;
  #answering = false;
  #refused = false;
  #finish: FinishReason | undefined;
  #usage: ChatUsage = {};
  #progress: Progress = 'idle';

  constructor(stream: ModelStream) {
    this.#stream = stream;
  }

  read(chunk: ChatChunk): Progress {
    if (chunk.error || chunk.object === 'error') throw new ReportedError(chunk);
    this.#progress = 'idle';
    this.#id ||= chunk.id;
    if (chunk.usage) this.#usage = chunk.usage;

    const choice = chunk.choices?.[0];
    if (!choice || choice.index) return 'idle';
    if (choice.delta) this.#readDelta(choice.delta);
    if (choice.usage) this.#usage = choice.usage;
    if (!choice.finish_reason) return this.#progress;

    // A later, milder reason does not undo a cut.
    if (this.#finish === undefined || this.#finish === 'stop') this.#finish = finishOf(choice.finish_reason);
    return 'more';
  }

  skim(data: string): boolean {
    // Until the response has an id, a chunk's may be news.
    const match = this.#id ? DELTA.exec(data) : null;
    if (!match) return false;

    const field = match[1];
    const text = deltaText(match[2] ?? match[4]!);
    if (field === 'content') this.#say(text);
    else if (field) this.#think(text, field === 'reasoning' ? 'reasoning' : 'reasoning_content');
    else this.#readDelta({ tool_calls: [{ index: Number(match[3]), function: { arguments: text } }] });
    return true;
  }

  result(): ModelResponse | undefined {
    if (!this.#finish) return undefined;

    const finish = this.#refused ? 'refusal' : this.#finish;
    const content: ModelResponse['content'] = [
      this.#reasoningBlock(),
      { type: 'text', text: this.#text.toString() },
      ...(this.#assembler?.calls ?? []),
    ];
    return { content: finalContent(content, finish), finish, usage: usageOf(this.#usage), id: this.#id };
  }

  #readDelta(delta: Delta): void {
    const { content } = delta;
    if (delta.reasoning_content) this.#think(delta.reasoning_content, 'reasoning_content');
    else if (delta.reasoning) this.#think(delta.reasoning, 'reasoning');

    if (delta.reasoning_details) {
      for (const piece of delta.reasoning_details.filter(isRecord))
        mergeDetail((this.#details ??= []), piece);
    }

    if (typeof content === 'string') this.#say(content);
    else if (content) for (const part of content) this.#readPart(part);

    if (delta.refusal) {
      this.#refused = true;
      this.#say(delta.refusal);
    }

    if (delta.tool_calls?.length) {
      this.#advance();
      this.#assembler ??= new CallAssembler(this.#stream);
      for (const fragment of delta.tool_calls) this.#assembler.add(fragment);
    }
  }

  #readPart({ text, thinking }: ContentPart): void {
    for (const thought of thinking ?? []) this.#think(thought.text, undefined);
    this.#say(text);
  }

  #think(text: unknown, field: string | undefined): void {
    if (typeof text !== 'string' || text === '') return;
    this.#progress = 'more';
    this.#thinking = !this.#answering;
    this.#reasoningField = field;
    this.#reasoning.add(text);
    this.#stream.reasoning(text);
  }

  #say(text: unknown): void {
    if (typeof text !== 'string' || text === '') return;
    this.#advance();
    this.#text.add(text);
    this.#stream.text(text);
  }

  /** This wire has no end marker for reasoning: it is complete when the answer begins. */
  #advance(): void {
    this.#progress = 'more';
    this.#answering = true;
    if (!this.#thinking) return;
    this.#thinking = false;
    this.#stream.reasoned(this.#reasoningBlock());
  }

  #reasoningBlock(): ReasoningBlock {
    const block: ReasoningBlock = { type: 'reasoning', text: this.#reasoning.toString() };
    if (this.#details) block.meta = { details: structuredClone(this.#details) };
    else if (this.#reasoningField) block.meta = { field: this.#reasoningField };
    return block;
  }
}
