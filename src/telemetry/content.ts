import type { Attributes } from '@opentelemetry/api';
import { type AssistantMessage, type ContentBlock, describeContent, type Message } from '../core/messages.ts';
import type { ModelRequest, ModelResponse } from '../core/model.ts';
import { keepHeadAndTail } from '../core/text.ts';

type Block = ContentBlock | AssistantMessage['content'][number] | ModelResponse['content'][number];

/** The reason a response ended, in the conventions' words. */
export function finishReasonOf({ finish, content }: ModelResponse): string {
  if (finish === 'refusal') return 'content_filter';
  return finish === 'stop' && content.some((block) => block.type === 'tool_call') ? 'tool_call' : finish;
}

/** Writes content as the GenAI conventions' JSON. Images and providers' opaque data are left out. */
export class ContentRecorder {
  readonly #maxLength: number;
  /** Messages never change, and every step records them all again. */
  readonly #encoded = new WeakMap<Message, string>();

  constructor(maxLength: number) {
    this.#maxLength = maxLength;
  }

  /** Text, cut to the limit. */
  clip(text: string): string {
    return keepHeadAndTail(text, this.#maxLength);
  }

  request({ instructions, messages, tools }: ModelRequest): Attributes {
    const system = [{ type: 'text', content: this.clip(instructions) }];
    const definitions = tools.map((tool) => ({ type: 'function', ...tool }));
    return {
      'gen_ai.input.messages': `[${messages.map((message) => this.#message(message)).join(',')}]`,
      ...(instructions !== '' && { 'gen_ai.system_instructions': JSON.stringify(system) }),
      ...(tools.length > 0 && { 'gen_ai.tool.definitions': JSON.stringify(definitions) }),
    };
  }

  input(blocks: readonly ContentBlock[]): Attributes {
    return { 'gen_ai.input.messages': JSON.stringify([{ role: 'user', parts: this.#parts(blocks) }]) };
  }

  output(blocks: readonly Block[], finishReason: string): Attributes {
    const message = { role: 'assistant', parts: this.#parts(blocks), finish_reason: finishReason };
    return { 'gen_ai.output.messages': JSON.stringify([message]) };
  }

  /** A tool's input. A schema may have turned it into something that JSON cannot hold. */
  arguments(input: unknown): Attributes {
    try {
      return { 'gen_ai.tool.call.arguments': this.clip(JSON.stringify(input)) };
    } catch {
      return {};
    }
  }

  result(blocks: readonly ContentBlock[]): Attributes {
    return { 'gen_ai.tool.call.result': this.clip(describeContent(blocks)) };
  }

  #message(message: Message): string {
    let json = this.#encoded.get(message);
    if (json === undefined) {
      const parts =
        message.role === 'tool'
          ? [
              {
                type: 'tool_call_response',
                id: message.toolCallId,
                response: this.clip(describeContent(message.content)),
              },
            ]
          : this.#parts(message.content);
      json = JSON.stringify({ role: message.role, parts });
      this.#encoded.set(message, json);
    }
    return json;
  }

  #parts(blocks: readonly Block[]): object[] {
    return blocks.map((block) => {
      if (block.type === 'image') return { type: 'text', content: describeContent([block]) };
      if (block.type !== 'tool_call') return { type: block.type, content: this.clip(block.text) };

      const [id, json] =
        'id' in block ? [block.id, JSON.stringify(block.input)] : [block.providerId, block.arguments];
      return { type: 'tool_call', id, name: block.name, arguments: this.#structured(json) };
    });
  }

  /** Arguments as data, or as text where they are too long or are not JSON. */
  #structured(json: string): unknown {
    try {
      return json.length > this.#maxLength ? this.clip(json) : JSON.parse(json);
    } catch {
      return json;
    }
  }
}
