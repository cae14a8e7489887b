import type { FinishReason, ModelResponse, ModelStream } from '../../core/model.ts';
import { StreamedText } from '../../core/streamed-text.ts';
import type { Usage } from '../../core/usage.ts';
import { deltaPattern, deltaText, INDEX, TEXT } from '../delta-pattern.ts';
import { parseBody, ReportedError } from '../failures.ts';
import { finalContent, type Progress, type Reader, tokenCount } from '../wire.ts';

const COUNTS = [
  'input_tokens',
  'output_tokens',
  'cache_read_input_tokens',
  'cache_creation_input_tokens',
] as const;

type Counts = Partial<Record<(typeof COUNTS)[number], number | null>>;

interface WireBlock {
  type: string;
  id?: string;
  name?: string;
  input?: object;
  text?: string;
  thinking?: string;
  signature?: string;
}

interface Delta {
  text?: string;
  thinking?: string;
  partial_json?: string;
  signature?: string;
  stop_reason?: string | null;
}

/** An event, with only the fields that are read. */
export interface MessagesEvent {
  type?: string;
  index?: number;
  message?: { id?: string; usage?: Counts };
  content_block?: WireBlock;
  delta?: Delta;
  usage?: Counts;
  error?: unknown;
}

type Block = ModelResponse['content'][number];

/** A content block as it streams. */
interface Slot {
  start: WireBlock;
  /** Its text, thinking or input so far. */
  streamed: StreamedText;
  signature: string;
  /** Its place among the calls. */
  place: number;
}

const DELTA = deltaPattern(
  `"type":"content_block_delta","index":${INDEX},`,
  String.raw`"delta":\{"type":"\w+","(?:text|thinking|partial_json)":${TEXT}\}`,
);

function finishOf(reason: string | undefined): FinishReason {
  switch (reason) {
    case undefined:
      throw new Error('it has no stop reason');
    case 'schema_enforcement_failed':
      throw new Error('the server could not hold it to its schema');
    case 'max_tokens':
    case 'model_context_window_exceeded':
      return 'length';
    case 'refusal':
      return 'refusal';
    case 'pause_turn':
      return 'pause';
    default:
      return 'stop';
  }
}

function toBlock(slot: Slot): Block {
  const { start, signature } = slot;
  const streamed = slot.streamed.toString();

  switch (start.type) {
    case 'text':
      return { type: 'text', text: streamed };
    case 'thinking':
      return { type: 'reasoning', text: streamed, ...(signature && { meta: { signature } }) };
    case 'tool_use': {
      // Some compatible servers give the whole input at the start.
      const given = Object.keys(start.input ?? {}).length > 0 ? JSON.stringify(start.input) : '';
      const providerId = start.id || undefined;
      return { type: 'tool_call', providerId, name: start.name ?? '', arguments: streamed || given };
    }
    default: {
      // Redacted thinking, and the calls and results of the server's own tools: replayed, but never run.
      const opaque = streamed ? { ...start, input: parseBody(streamed) } : start;
      return { type: 'reasoning', text: '', meta: { opaque } };
    }
  }
}

/** Reads an Anthropic Messages stream. */
export class MessagesReader implements Reader<MessagesEvent> {
  readonly #stream: ModelStream;
  readonly #slots: Slot[] = [];
  readonly #byIndex = new Map<number | undefined, Slot>();
  readonly #counts: Counts = {};
  #calls = 0;
  #id: string | undefined;
  #stopReason: string | undefined;
  #result: ModelResponse | undefined;

  constructor(stream: ModelStream) {
    this.#stream = stream;
  }

  read(event: MessagesEvent): Progress {
    switch (event.type) {
      case 'content_block_delta':
        this.#append(this.#slotAt(event.index), event.delta ?? {});
        return 'more';
      case 'content_block_start':
        if (event.content_block) this.#open(event.index, event.content_block);
        return 'more';
      case 'content_block_stop':
        this.#close(this.#slotAt(event.index));
        return 'more';
      case 'message_start':
        this.#start(event.message ?? {});
        return 'more';
      case 'message_delta':
        this.#stopReason = event.delta?.stop_reason ?? this.#stopReason;
        this.#count(event.usage);
        return 'more';
      case 'message_stop':
        this.#finish();
        return 'end';
      default:
        if (event.error) throw new ReportedError(event);
        return 'idle';
    }
  }

  skim(data: string): boolean {
    const match = DELTA.exec(data);
    if (match) this.#report(this.#slotAt(Number(match[1])), deltaText(match[2]!));
    return match !== null;
  }

  result(): ModelResponse | undefined {
    return this.#result;
  }

  #start({ id, usage }: NonNullable<MessagesEvent['message']>): void {
    // A gateway that retries upstream can splice a second response onto half of the first.
    if (this.#slots.length > 0) throw new Error('it started again halfway');
    this.#id = id;
    this.#count(usage);

    const { inputTokens } = this.#usage();
    if (inputTokens) this.#stream.inputTokens(inputTokens);
  }

  #slotAt(index: number | undefined): Slot {
    const slot = this.#byIndex.get(index);
    if (!slot) throw new Error('it continues a block that never started');
    return slot;
  }

  #open(index: number | undefined, start: WireBlock): void {
    const isCall = start.type === 'tool_use';
    const slot = { start, streamed: new StreamedText(), signature: '', place: isCall ? this.#calls++ : -1 };
    this.#slots.push(slot);
    this.#byIndex.set(index, slot);

    if (isCall) this.#stream.toolCall(slot.place, start.name ?? '', '');
    else if (start.type === 'text' || start.type === 'thinking') this.#append(slot, start);
  }

  #append(slot: Slot, delta: Delta): void {
    if (delta.signature) slot.signature += delta.signature;

    const text = delta.text ?? delta.thinking ?? delta.partial_json;
    if (typeof text === 'string' && text !== '') this.#report(slot, text);
  }

  #report(slot: Slot, text: string): void {
    slot.streamed.add(text);

    const { type, name = '' } = slot.start;
    if (type === 'text') this.#stream.text(text);
    else if (type === 'thinking') this.#stream.reasoning(text);
    else if (type === 'tool_use') this.#stream.toolCall(slot.place, name, text);
  }

  #close(slot: Slot): void {
    if (!slot.signature && slot.start.type !== 'redacted_thinking') return;
    const block = toBlock(slot);
    if (block.type === 'reasoning') this.#stream.reasoned(block);
  }

  /** Counts are cumulative, so each replaces the one before. */
  #count(counts: Counts | undefined): void {
    for (const name of COUNTS) this.#counts[name] = tokenCount(counts?.[name]) ?? this.#counts[name];
  }

  #usage(): Usage {
    const counts = this.#counts;
    const uncached = tokenCount(counts.input_tokens);
    const cacheReadTokens = tokenCount(counts.cache_read_input_tokens);
    const cacheCreationTokens = tokenCount(counts.cache_creation_input_tokens);

    return {
      inputTokens: uncached === null ? null : uncached + (cacheReadTokens ?? 0) + (cacheCreationTokens ?? 0),
      outputTokens: tokenCount(counts.output_tokens),
      cacheReadTokens,
      cacheCreationTokens,
    };
  }

  #finish(): void {
    const finish = finishOf(this.#stopReason);
    const content = finalContent(this.#slots.map(toBlock), finish);

    const last = content.at(-1);
    if (last && finish === 'pause') last.meta = { ...last.meta, paused: true };
    this.#result = { content, finish, usage: this.#usage(), id: this.#id };
  }
}
