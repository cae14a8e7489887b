import { type AssistantMessage, type ContentBlock, hasImage, type Message } from '../../core/messages.ts';
import {
  CONTINUE,
  dataURL,
  hasText,
  linesOf,
  messageConverter,
  sendable,
  spokenBlocks,
  wireId,
  wireName,
} from '../history.ts';
import { encode, encodeFields, encodeItems, joinJson, memoizeLast, toJson } from '../json-body.ts';
import { cacheKeyOf, type OpenAIOptions } from '../openai-common.ts';
import { openaiFormat } from '../output-schema.ts';
import { toolsEncoder } from '../tool-schema.ts';
import type { Wire } from '../wire.ts';

/** The options of `openai`. */
export interface ResponsesOptions extends OpenAIOptions {
  /** Asks for a readable summary of the reasoning, which then streams. */
  summary?: 'auto' | 'concise' | 'detailed';
}

const CALL_ID = /^[\w-]{1,64}$/;
const CONTINUATION = encodeItems([{ role: 'user', content: CONTINUE }]);
const CLOSE = encode(']}');

function toPart(block: ContentBlock): unknown {
  return block.type === 'text'
    ? { type: 'input_text', text: block.text }
    : { type: 'input_image', image_url: dataURL(block), detail: 'auto' };
}

/**
 * Reasoning and the items that it led to are one unit, tied by their ids: the API rejects either without the
 * other. So a message goes back whole, or else with no reasoning and no ids.
 */
function assistantItems(message: AssistantMessage, replay: boolean): unknown[] {
  const blocks = spokenBlocks(message);
  const whole =
    replay &&
    blocks.some((block) => block.type === 'reasoning') &&
    blocks.every(({ type, meta }) => meta?.id && (type !== 'reasoning' || meta.encrypted));

  return blocks.flatMap((block): unknown[] => {
    const meta = (replay && block.meta) || {};
    const id = whole ? meta.id : undefined;

    if (block.type === 'reasoning') {
      return whole
        ? [{ type: 'reasoning', id, summary: meta.summary, encrypted_content: meta.encrypted }]
        : [];
    }
    if (block.type === 'text') {
      const content = [{ type: 'output_text', text: block.text, annotations: [] }];
      const status = whole ? 'completed' : undefined;
      return [{ type: 'message', role: 'assistant', id, status, phase: meta.phase, content }];
    }
    return [
      {
        type: 'function_call',
        id,
        call_id: wireId(block.id, block.providerId, CALL_ID),
        name: wireName(block.name),
        namespace: meta.namespace,
        arguments: toJson(block.input),
      },
    ];
  });
}

function toItems(message: Message, replay: boolean, images: boolean | undefined): unknown[] {
  if (message.role === 'assistant') return assistantItems(message, replay);

  const blocks = sendable(message.content, images);
  if (message.role === 'user') return [{ type: 'message', role: 'user', content: blocks.map(toPart) }];

  const output = hasImage(blocks) ? blocks.map(toPart) : linesOf(blocks);
  const id = wireId(message.toolCallId, message.providerId, CALL_ID);
  return [{ type: 'function_call_output', call_id: id, output }];
}

/** Builds the bodies of one model's Responses requests. A model that cannot reason rejects `include`. */
export function responsesBody(
  model: string,
  options: ResponsesOptions,
  mayReason: boolean,
): Wire<unknown>['body'] {
  const { effort, summary } = options;
  const { tools: extraTools, ...extraFields } = options.body ?? {};
  const convert = messageConverter((message, replay) =>
    encodeItems(toItems(message, replay, options.images)),
  );
  const encodeTools = toolsEncoder((tool) => ({ type: 'function', ...tool, strict: false }), extraTools);

  const opening = encode(`{"model":${toJson(model)}`);
  const openInput = encode(',"input":[');
  const encodeInstructions = memoizeLast((instructions) =>
    encodeFields(hasText(instructions) && !('instructions' in extraFields) ? { instructions } : {}),
  );

  return ({ instructions, messages, tools, toolChoice, output, cacheKey }, replays) => {
    const choice = typeof toolChoice === 'string' ? toolChoice : { type: 'function', name: toolChoice.name };
    const fields = encodeFields({
      stream: true,
      store: false,
      include: mayReason ? ['reasoning.encrypted_content'] : undefined,
      reasoning: effort || summary ? { effort, summary } : undefined,
      tool_choice: tools.length > 0 && choice !== 'auto' ? choice : undefined,
      prompt_cache_key: cacheKeyOf(cacheKey, options),
      temperature: options.temperature,
      max_output_tokens: options.maxTokens,
      ...extraFields,
      // `text` also holds settings such as verbosity, which a schema must not displace.
      ...(output && {
        text: { ...Object(extraFields.text), format: { type: 'json_schema', ...openaiFormat(output) } },
      }),
    });

    const pieces = [opening, encodeInstructions(instructions), encodeTools(tools), fields, openInput];
    let awaitsUser = true;
    for (const message of messages) {
      const items = convert(message, replays);
      if (items.length > 0) awaitsUser = message.role === 'assistant';
      pieces.push(items);
    }
    if (awaitsUser) pieces.push(CONTINUATION);
    pieces.push(CLOSE);
    return joinJson(pieces);
  };
}
