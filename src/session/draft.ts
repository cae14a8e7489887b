import { BYTES_PER_TOKEN } from '../context/tokens.ts';
import type { EventBody } from '../core/events.ts';
import { newId } from '../core/ids.ts';
import type { AssistantMessage, ReasoningBlock } from '../core/messages.ts';
import type { ModelStream } from '../core/model.ts';
import { StreamedText } from '../core/streamed-text.ts';
import type { Catalog } from './catalog.ts';
import { CommunicationReader } from './narration.ts';

/** Characters of output between two running usage estimates. */
const ESTIMATE_EVERY = 400;

interface DraftCall {
  id: string;
  name: string;
  reader?: CommunicationReader;
}

/** A response while it streams: turns deltas into events, and keeps what an interrupt would save. */
export class Draft implements ModelStream {
  readonly startedAt = Date.now();
  readonly origin: AssistantMessage['origin'];
  readonly #catalog: Catalog;
  readonly #emit: (event: EventBody) => void;
  readonly #reasoned: ReasoningBlock[] = [];
  readonly #calls: DraftCall[] = [];
  readonly #text = new StreamedText();
  #inputTokens: number;
  #characters = 0;
  #nextEstimate = ESTIMATE_EVERY;

  constructor(
    request: { origin: AssistantMessage['origin']; catalog: Catalog; tokens: number },
    emit: (event: EventBody) => void,
  ) {
    this.origin = request.origin;
    this.#catalog = request.catalog;
    this.#inputTokens = request.tokens;
    this.#emit = emit;
  }

  text(delta: string): void {
    if (!delta) return;
    this.#text.add(delta);
    this.#emit({ type: 'token', content: delta });
    this.#count(delta);
  }

  reasoning(delta: string): void {
    if (!delta) return;
    this.#emit({ type: 'reasoning', content: delta });
    this.#count(delta);
  }

  reasoned(block: ReasoningBlock): void {
    this.#reasoned.push(block);
  }

  toolCall(index: number, name: string, delta: string): void {
    const call = (this.#calls[index] ??= { id: newId('call'), name });
    call.name = name;
    this.#emit({ type: 'tool_call_delta', content: delta, toolCallId: call.id, tool: name });
    this.#count(delta);

    if (!this.#catalog.tools.get(name)?.narrated) return;
    const note = (call.reader ??= new CommunicationReader()).push(delta);
    if (!note) return;
    this.#emit({
      type: 'tool_communication',
      content: note,
      toolCallId: call.id,
      toolName: name,
      source: 'model',
    });
  }

  inputTokens(count: number): void {
    this.#inputTokens = count;
  }

  /** The id under which the call at this place was streamed, or a new one. */
  callId(index: number): string {
    return this.#calls[index]?.id ?? newId('call');
  }

  /** What has arrived. Reasoning that led to nothing is left out, as providers refuse it alone. */
  partial(): AssistantMessage['content'] {
    const text = this.#text.toString();
    const said: AssistantMessage['content'] = text.trim() ? [{ type: 'text', text }] : [];
    for (const call of this.#calls.filter((each) => each.name)) {
      said.push({ type: 'tool_call', id: call.id, name: call.name, input: {} });
    }
    return said.length > 0 ? [...this.#reasoned, ...said] : [];
  }

  #count(delta: string): void {
    this.#characters += delta.length;
    if (this.#characters < this.#nextEstimate) return;

    this.#nextEstimate = this.#characters + ESTIMATE_EVERY;
    const outputTokens = Math.ceil(this.#characters / BYTES_PER_TOKEN);
    this.#emit({ type: 'usage', inputTokens: this.#inputTokens, outputTokens, estimated: true });
  }
}
