import type { FinishReason, ModelResponse, ModelStream } from '../../core/model.ts';
import { StreamedText } from '../../core/streamed-text.ts';
import { deltaPattern, deltaText, INDEX, inertField, NAME, TEXT } from '../delta-pattern.ts';
import { ReportedError } from '../failures.ts';
import { finalContent, type Progress, type Reader, tokenCount } from '../wire.ts';

interface Item {
  type: string;
  id?: string;
  status?: string;
  phase?: string | null;
  content?: { type?: string; text?: string; refusal?: string }[] | null;
  summary?: { text?: string }[] | null;
  encrypted_content?: string | null;
  call_id?: string;
  name?: string;
  namespace?: string;
  arguments?: string;
}

interface WireResponse {
  id?: string;
  status?: string;
  output?: Item[] | null;
  error?: unknown;
  incomplete_details?: { reason?: string } | null;
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  } | null;
}

/** An event, with only the fields that are read. Compatible servers leave many of them out. */
export interface ResponsesEvent {
  type?: string;
  output_index?: number;
  item_id?: string;
  summary_index?: number;
  delta?: unknown;
  item?: Item;
  response?: WireResponse;
  error?: unknown;
}

type Block = ModelResponse['content'][number];

/** An output item, and what has been reported of it. */
interface Slot {
  item: Item;
  streamed: StreamedText;
  /** Its place among the calls. */
  place: number;
  /** Set once the item is done. */
  block?: Block;
}

const KNOWN_ITEMS = new Set(['message', 'reasoning', 'function_call']);

const INERT = `(?:,${inertField(['type', 'delta', 'item_id', 'output_index'])})*`;

/** OpenAI has sent `delta` both before and after the fields that place it. */
const DELTA = deltaPattern(
  String.raw`"type":"response\.(?:(output_text)|(reasoning)(?:_summary)?_text|function_call_arguments)\.delta"`,
  `${INERT}(?:,"delta":${TEXT}${INERT})?`,
  `,"item_id":${NAME}${INERT},"output_index":${INDEX}${INERT}`,
  `(?:,"delta":${TEXT}${INERT})?`,
);

function joinParts(parts: Item['content'], separator = ''): string {
  return (parts ?? []).map((part) => part.text ?? part.refusal ?? '').join(separator);
}

/** Only fields with a value, so that a block is the same before and after it is stored. */
function withMeta<Kind extends Block>(block: Kind, fields: Record<string, unknown>): Kind {
  const entries = Object.entries(fields).filter(([, value]) => value);
  return entries.length > 0 ? { ...block, meta: Object.fromEntries(entries) } : block;
}

/** A finished item outranks its deltas, which some servers skip. */
function toBlock({ item, streamed }: Slot): Block {
  const { id } = item;
  if (item.type === 'function_call') {
    const call = { providerId: item.call_id || undefined, name: item.name ?? '' };
    const text = item.arguments || streamed.toString();
    return withMeta({ type: 'tool_call', ...call, arguments: text }, { id, namespace: item.namespace });
  }
  if (item.type === 'message') {
    return withMeta(
      { type: 'text', text: joinParts(item.content) || streamed.toString() },
      { id, phase: item.phase },
    );
  }

  const text = joinParts(item.summary, '\n\n') || joinParts(item.content) || streamed.toString();
  const encrypted = item.encrypted_content;
  // Reasoning that cannot be replayed still marks its message as one whose ids must not be.
  return { type: 'reasoning', text, meta: encrypted ? { id, encrypted, summary: item.summary ?? [] } : {} };
}

/** Reads a Responses stream. Items are tracked by position, since some gateways change ids between events. */
export class ResponsesReader implements Reader<ResponsesEvent> {
  readonly #stream: ModelStream;
  readonly #maxTokens: number;
  readonly #slots: Slot[] = [];
  readonly #byIndex = new Map<number, Slot>();
  #calls = 0;
  #refused = false;
  #result: ModelResponse | undefined;

  constructor(stream: ModelStream, maxTokens = Infinity) {
    this.#stream = stream;
    this.#maxTokens = maxTokens;
  }

  read(event: ResponsesEvent): Progress {
    switch (event.type) {
      case 'response.output_text.delta':
        return this.#readDelta(event, 'message');
      case 'response.refusal.delta':
        this.#refused = true;
        return this.#readDelta(event, 'message');
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return this.#readDelta(event, 'reasoning');
      case 'response.reasoning_summary_part.added':
        return event.summary_index ? this.#readDelta({ ...event, delta: '\n\n' }, 'reasoning') : 'more';
      case 'response.function_call_arguments.delta':
        return this.#readDelta(event, 'function_call');
      case 'response.output_item.added':
        if (event.item && KNOWN_ITEMS.has(event.item.type)) this.#open(event.output_index, event.item);
        return 'more';
      case 'response.output_item.done':
        if (event.item) this.#readItem(event.output_index, event.item);
        return 'more';
      case 'response.completed':
      case 'response.incomplete':
        this.#finish(event.response ?? {}, event.type === 'response.incomplete');
        return 'end';
      case 'response.failed':
        throw new ReportedError(event.response?.error ?? 'The response failed');
      case 'response.in_progress':
        return 'idle';
      default:
        if (event.type === 'error' || event.error) throw new ReportedError(event);
        return event.type?.startsWith('response.') ? 'more' : 'idle';
    }
  }

  skim(data: string): boolean {
    const match = DELTA.exec(data);
    const written = match?.[6] ?? match?.[3];
    if (!match || !written) return false;

    const type = match[1] ? 'message' : match[2] ? 'reasoning' : 'function_call';
    const index = Number(match[5]);
    this.#report(this.#find(index, type, match[4]) ?? this.#open(index, { type }), deltaText(written));
    return true;
  }

  result(): ModelResponse | undefined {
    return this.#result;
  }

  #open(index: number | undefined, item: Item): Slot {
    const isCall = item.type === 'function_call';
    // The first copy of encrypted reasoning may be incomplete.
    const slot = {
      item: { ...item, encrypted_content: null },
      streamed: new StreamedText(),
      place: isCall ? this.#calls++ : -1,
    };
    this.#slots.push(slot);
    if (index !== undefined) this.#byIndex.set(index, slot);
    if (isCall) this.#stream.toolCall(slot.place, item.name ?? '', '');
    return slot;
  }

  /** The unfinished item that an event is about. llama.cpp sends no index, and ends all its items together. */
  #find(index: number | undefined, type: string, id: string | undefined): Slot | undefined {
    if (index !== undefined) {
      const slot = this.#byIndex.get(index);
      if (slot?.item.type === type && !slot.block) return slot;
    }

    const open = this.#slots.filter((slot) => slot.item.type === type && !slot.block);
    return open.find(({ item }) => id && (item.id === id || item.call_id === id)) ?? open.at(-1);
  }

  #readDelta({ output_index: index, item_id: id, delta }: ResponsesEvent, type: string): Progress {
    if (typeof delta !== 'string' || delta === '') return 'idle';
    this.#report(this.#find(index, type, id) ?? this.#open(index, { type }), delta);
    return 'more';
  }

  #report(slot: Slot, delta: string): void {
    const { type, name = '' } = slot.item;
    slot.streamed.add(delta);

    if (type === 'message') this.#stream.text(delta);
    else if (type === 'reasoning') this.#stream.reasoning(delta);
    else this.#stream.toolCall(slot.place, name, delta);
  }

  #readItem(index: number | undefined, item: Item): void {
    if (!KNOWN_ITEMS.has(item.type)) return;
    this.#close(this.#find(index, item.type, item.call_id ?? item.id) ?? this.#open(index, item), item);
  }

  #close(slot: Slot, item: Item): void {
    slot.item = item;
    const block = toBlock(slot);
    const whole = block.type === 'tool_call' ? block.arguments : block.text;
    const streamed = slot.streamed.toString();
    if (whole.length > streamed.length && whole.startsWith(streamed)) {
      this.#report(slot, whole.slice(streamed.length));
    }

    slot.block = block;
    if (item.content?.some((part) => part.type === 'refusal')) this.#refused = true;
    if (block.type === 'reasoning' && item.encrypted_content) this.#stream.reasoned(block);
  }

  #finish(response: WireResponse, incomplete: boolean): void {
    if (response.status === 'failed') throw new ReportedError(response.error ?? 'The response failed');

    // Some servers give their items only here.
    if (this.#slots.length === 0) for (const item of response.output ?? []) this.#readItem(undefined, item);

    const { usage } = response;
    const outputTokens = tokenCount(usage?.output_tokens);
    // llama.cpp calls a response completed even when the limit cut it.
    const cut =
      incomplete ||
      response.status === 'incomplete' ||
      (outputTokens ?? 0) >= this.#maxTokens ||
      this.#slots.some(({ item, block }) => block && item.status === 'incomplete');

    let finish: FinishReason = cut ? 'length' : 'stop';
    if (this.#refused || response.incomplete_details?.reason === 'content_filter') finish = 'refusal';

    const content = this.#slots.map((slot) => slot.block ?? toBlock(slot));
    this.#result = {
      content: finalContent(content, finish),
      finish,
      id: response.id,
      usage: {
        inputTokens: tokenCount(usage?.input_tokens),
        outputTokens,
        cacheReadTokens: tokenCount(usage?.input_tokens_details?.cached_tokens),
        cacheCreationTokens: tokenCount(usage?.input_tokens_details?.cache_write_tokens),
      },
    };
  }
}
