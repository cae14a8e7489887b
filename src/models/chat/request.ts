import {
  type AssistantMessage,
  type ContentBlock,
  hasImage,
  type Message,
  textOf,
  type ToolMessage,
} from '../../core/messages.ts';
import { digest } from '../../core/text.ts';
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
import type { Dialect } from './dialect.ts';

/** A message on the wire. Tool messages hold only text, so their images wait for the next user's turn. */
interface Entry {
  role: Message['role'];
  bytes: Uint8Array;
  images?: Uint8Array;
}

const CALL_IDS = { short: /^[\w-]{1,40}$/, nine: /^[a-zA-Z\d]{9}$/, any: /^[\x21-\x7e]{1,128}$/ };
const FOREIGN_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

const OPEN_IMAGES = encode(',{"role":"user","content":[');
const CLOSE_IMAGES = encode(']}');
const CLOSE_LIST = encode(']');
const CLOSE_BODY = encode('}');
const CONTINUATION = encodeItems([{ role: 'user', content: CONTINUE }]);
const ACKNOWLEDGEMENT = encodeItems([{ role: 'assistant', content: 'Noted.' }]);

function callId(id: string, providerId: string | undefined, { callIds }: Dialect): string {
  const own = callIds === 'nine' ? (digest(id) + digest(`${id}.`)).padEnd(9, '0').slice(0, 9) : id;
  return wireId(own, providerId, CALL_IDS[callIds]);
}

function toPart(block: ContentBlock): unknown {
  return block.type === 'text'
    ? { type: 'text', text: block.text }
    : { type: 'image_url', image_url: { url: dataURL(block) } };
}

function reasoningFields(message: AssistantMessage, replay: boolean, dialect: Dialect): object {
  const text = replay ? textOf(message.content, 'reasoning') : '';
  if (dialect.replayReasoning === 'always') return { reasoning_content: text };

  const called = message.content.some((block) => block.type === 'tool_call');
  const meta = message.content.find((block) => block.type === 'reasoning')?.meta;
  if (dialect.replayReasoning === 'never' || !replay || !called || !meta) return {};
  if (meta.details) return { reasoning_details: meta.details };
  return meta.field === 'reasoning' || meta.field === 'reasoning_content' ? { [meta.field]: text } : {};
}

function assistantItems(message: AssistantMessage, replay: boolean, dialect: Dialect): unknown[] {
  const blocks = spokenBlocks(message);
  if (blocks.length === 0) return [];

  const calls = blocks
    .filter((block) => block.type === 'tool_call')
    .map((call, index) => ({
      id: callId(call.id, call.providerId, dialect),
      type: 'function',
      function: { name: wireName(call.name), arguments: toJson(call.input) },
      extra_content:
        (replay ? call.meta?.extraContent : undefined) ??
        (dialect.thoughtSignatures && index === 0 ? FOREIGN_SIGNATURE : undefined),
    }));

  return [
    {
      role: 'assistant',
      content: textOf(blocks) || null,
      ...reasoningFields(message, replay, dialect),
      tool_calls: calls.length > 0 ? calls : undefined,
    },
  ];
}

function toolEntry(message: ToolMessage, blocks: ContentBlock[], dialect: Dialect): Entry {
  const id = callId(message.toolCallId, message.providerId, dialect);
  const images = blocks.filter((block) => block.type === 'image');
  const content = linesOf(blocks) || 'The result is in the images that follow.';
  const caption = { type: 'text', text: `From the result of ${message.tool} (${id}):` };

  return {
    role: 'tool',
    bytes: encodeItems([{ role: 'tool', tool_call_id: id, content }]),
    images: images.length > 0 ? encodeItems([caption, ...images.map(toPart)]) : undefined,
  };
}

function toEntry(message: Message, replay: boolean, dialect: Dialect, images: boolean | undefined): Entry {
  const { role } = message;
  if (role === 'assistant') return { role, bytes: encodeItems(assistantItems(message, replay, dialect)) };

  const blocks = sendable(message.content, images);
  if (role === 'tool') return toolEntry(message, blocks, dialect);

  const content = hasImage(blocks) ? blocks.map(toPart) : linesOf(blocks);
  return { role, bytes: encodeItems([{ role, content }]) };
}

function appendEntries(pieces: Uint8Array[], entries: Entry[], { alternateRoles }: Dialect): void {
  let previous: Message['role'] = 'assistant';
  let images: Uint8Array[] = [];

  function beginUserTurn(): void {
    if (alternateRoles && previous !== 'assistant') pieces.push(ACKNOWLEDGEMENT);
    previous = 'user';
  }

  function showImages(): void {
    beginUserTurn();
    pieces.push(OPEN_IMAGES, ...images, CLOSE_IMAGES);
    images = [];
  }

  for (const entry of entries) {
    if (entry.bytes.length === 0) continue;
    if (images.length > 0 && entry.role !== 'tool') showImages();
    if (entry.role === 'user') beginUserTurn();
    if (entry.images) images.push(entry.images);

    pieces.push(entry.bytes);
    previous = entry.role;
  }
  if (images.length > 0) showImages();
  if (previous === 'assistant') pieces.push(CONTINUATION);
}

/** Builds the bodies of one model's Chat Completions requests. */
export function chatBody(model: string, options: OpenAIOptions, dialect: Dialect): Wire<unknown>['body'] {
  const { tools: extraTools, ...extraFields } = options.body ?? {};
  const convert = messageConverter((message, replay) => toEntry(message, replay, dialect, options.images));
  const encodeTools = toolsEncoder((tool) => ({ type: 'function', function: tool }), extraTools);

  const opening = encode(`{"model":${toJson(model)},"messages":[`);
  const encodeSystem = memoizeLast((content) =>
    encodeItems(hasText(content) ? [{ role: 'system', content }] : []),
  );

  return ({ instructions, messages, tools, toolChoice, output, cacheKey }, replays) => {
    const choice =
      typeof toolChoice === 'string' ? toolChoice : { type: 'function', function: { name: toolChoice.name } };
    const fields = encodeFields({
      stream: true,
      stream_options: dialect.streamUsage ? { include_usage: true } : undefined,
      tool_choice: tools.length > 0 && choice !== 'auto' ? choice : undefined,
      response_format: output && { type: 'json_schema', json_schema: openaiFormat(output) },
      prompt_cache_key: dialect.cacheKey ? cacheKeyOf(cacheKey, options) : undefined,
      temperature: options.temperature,
      reasoning_effort: options.effort,
      [dialect.maxTokensField]: options.maxTokens,
      ...extraFields,
    });

    const pieces = [opening, encodeSystem(instructions)];
    const entries = messages.map((message) => convert(message, replays));
    appendEntries(pieces, entries, dialect);
    pieces.push(CLOSE_LIST, encodeTools(tools), fields, CLOSE_BODY);
    return joinJson(pieces);
  };
}
