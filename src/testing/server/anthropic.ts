import { z } from 'zod';
import { canonicalJson } from '../../core/json.ts';
import { textOf, toBlocks, type AssistantMessage, type ImageBlock } from '../../core/messages.ts';
import type { ToolChoice } from '../../core/model.ts';
import { digest } from '../../core/text.ts';
import { inPieces } from '../scripted-model.ts';
import { Transcript } from './transcript.ts';
import type { Exchange, Frames, Reply, Wire } from './wire.ts';
import { eventFrame, parseBody, Rejection } from './wire.ts';

/** Content, which is a list of blocks or a string that is short for one. */
function blocksOf<T extends z.ZodType>(block: T): z.ZodType<z.output<T>[]> {
  return z.preprocess(
    (content) => (typeof content === 'string' ? toBlocks(content) : content),
    z.array(block),
  );
}

const record = z.record(z.string(), z.unknown());
const textBlock = z.object({ type: z.literal('text'), text: z.string() });
const imageBlock = z
  .object({
    type: z.literal('image'),
    source: z.object({ media_type: z.string().regex(/^image\/(jpeg|png|gif|webp)$/), data: z.string() }),
  })
  .transform(({ source }): ImageBlock => ({
    type: 'image',
    mediaType: source.media_type,
    data: source.data,
  }));

const userBlock = z.discriminatedUnion('type', [
  textBlock,
  imageBlock,
  z.object({
    type: z.literal('tool_result'),
    tool_use_id: z.string(),
    content: blocksOf(z.discriminatedUnion('type', [textBlock, imageBlock])).default([]),
    is_error: z.boolean().default(false),
  }),
]);
const assistantBlock = z.discriminatedUnion('type', [
  textBlock,
  z.object({ type: z.literal('thinking'), thinking: z.string(), signature: z.string() }),
  z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: record }),
]);

// Parsing drops `cache_control`, which may move without changing the prefix.
const bodySchema = z.object({
  model: z.string(),
  max_tokens: z.int().positive(),
  system: blocksOf(textBlock).default([]),
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({ role: z.literal('user'), content: blocksOf(userBlock) }),
      z.object({ role: z.literal('assistant'), content: blocksOf(assistantBlock) }),
    ]),
  ),
  tools: z
    .array(z.object({ name: z.string(), description: z.string().default(''), input_schema: record }))
    .default([]),
  tool_choice: z
    .union([
      z.object({ type: z.enum(['auto', 'none', 'any']) }),
      z.object({ type: z.literal('tool'), name: z.string() }),
    ])
    .default({ type: 'auto' }),
  thinking: z
    .object({ block_binding: z.object({ prefix_mismatch_behavior: z.string().optional() }).optional() })
    .optional(),
  output_config: z.object({ format: z.object({ schema: record }).nullish() }).optional(),
});
type Body = z.infer<typeof bodySchema>;

const FIRST_TO_BIND: Record<string, number> = { opus: 5.5, sonnet: 5.5, fable: 5.1, mythos: 5.1 };

function bindsThinking(model: string): boolean {
  const [, family = '', major, minor = '0'] = /claude-([a-z]+)-(\d+)(?:-(\d)(?!\d))?/.exec(model) ?? [];
  return Number(`${major}.${minor}`) >= (FIRST_TO_BIND[family] ?? Infinity);
}

/** A signature holds all that is needed to check it, so it stays valid on another server. */
function signatureOf(thinking: string, prefix: string): string {
  return `sig_${digest(thinking)}_${prefix}`;
}

/** Checks each thinking block against what precedes it, and returns the digest of the whole conversation. */
function checkThinking({ model, system, tools, messages, thinking }: Body): string {
  const bound = bindsThinking(model) && thinking?.block_binding?.prefix_mismatch_behavior !== 'drop_block';
  let prefix = digest(canonicalJson([system, tools]));

  for (const [index, { role, content }] of messages.entries()) {
    for (const block of content) {
      if (block.type !== 'thinking') {
        prefix = digest(prefix + role + canonicalJson(block));
      } else if (!block.signature.startsWith(signatureOf(block.thinking, ''))) {
        throw new Rejection(`messages.${index}: Invalid \`signature\` in \`thinking\` block`);
      } else if (bound && block.signature !== signatureOf(block.thinking, prefix)) {
        throw new Rejection(`messages.${index}: The \`thinking\` block is bound to a different conversation`);
      }
    }
  }
  return prefix;
}

function addUser(transcript: Transcript, blocks: z.infer<typeof userBlock>[]): void {
  const results = blocks.filter((block) => block.type === 'tool_result');
  if (results.some((result, index) => blocks[index] !== result)) {
    throw new Rejection('`tool_result` blocks must come first in a user message');
  }
  for (const result of results) transcript.result(result.tool_use_id, result.content, result.is_error);

  const rest = blocks.filter((block) => block.type !== 'tool_result');
  if (rest.length > 0 || results.length === 0) transcript.user(rest);
}

function toAssistantBlock(block: z.infer<typeof assistantBlock>): AssistantMessage['content'][number] {
  if (block.type === 'thinking') return { type: 'reasoning', text: block.thinking };
  return block.type === 'tool_use' ? { ...block, type: 'tool_call' } : block;
}

function toToolChoice(choice: Body['tool_choice']): ToolChoice {
  if (choice.type === 'tool') return { name: choice.name };
  return choice.type === 'any' ? 'required' : choice.type;
}

function decode(json: unknown): Exchange {
  const body = parseBody(bodySchema, json);
  const prefix = checkThinking(body);

  const transcript = new Transcript();
  for (const message of body.messages) {
    if (message.role === 'user') addUser(transcript, message.content);
    else transcript.assistant(message.content.map(toAssistantBlock));
  }

  return {
    request: {
      instructions: textOf(body.system),
      messages: transcript.messages,
      tools: body.tools.map(({ input_schema, ...tool }) => ({ ...tool, parameters: input_schema })),
      toolChoice: toToolChoice(body.tool_choice),
      output: body.output_config?.format?.schema,
    },
    encode: (reply) => encode(reply, body.model, prefix),
  };
}

const STOP_REASONS = { stop: 'end_turn', length: 'max_tokens', refusal: 'refusal', pause: 'pause_turn' };

function encode(
  { key, reasoning, text, calls, finish, usage }: Reply,
  model: string,
  prefix: string,
): Frames {
  const blocks: { start: object; deltas: object[] }[] = [];
  if (reasoning !== undefined) {
    const deltas = [
      ...inPieces(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking })),
      { type: 'signature_delta', signature: signatureOf(reasoning, prefix) },
    ];
    blocks.push({ start: { type: 'thinking', thinking: '', signature: '' }, deltas });
  }
  if (text) {
    const deltas = inPieces(text).map((piece) => ({ type: 'text_delta', text: piece }));
    blocks.push({ start: { type: 'text', text: '' }, deltas });
  }
  for (const { id, name, arguments: written } of calls) {
    // A call without arguments streams an empty string.
    const pieces = written === '{}' ? [''] : inPieces(written);
    const deltas = pieces.map((piece) => ({ type: 'input_json_delta', partial_json: piece }));
    blocks.push({ start: { type: 'tool_use', id, name, input: {} }, deltas });
  }

  const counts = {
    input_tokens: Math.max(0, usage.inputTokens - usage.cacheReadTokens - usage.cacheCreationTokens),
    cache_read_input_tokens: usage.cacheReadTokens,
    cache_creation_input_tokens: usage.cacheCreationTokens,
    output_tokens: 1,
  };
  const message = { id: `msg_${key}`, type: 'message', role: 'assistant', model, content: [], usage: counts };
  const reason = finish === 'stop' && calls.length > 0 ? 'tool_use' : STOP_REASONS[finish];

  return {
    content: [
      eventFrame('message_start', { message: { ...message, stop_reason: null, stop_sequence: null } }),
      ...blocks.flatMap(({ start, deltas }, index) => [
        eventFrame('content_block_start', { index, content_block: start }),
        ...deltas.map((delta) => eventFrame('content_block_delta', { index, delta })),
        eventFrame('content_block_stop', { index }),
      ]),
    ],
    end: [
      eventFrame('message_delta', {
        delta: { stop_reason: reason, stop_sequence: null },
        usage: { output_tokens: usage.outputTokens },
      }),
      eventFrame('message_stop'),
    ],
  };
}

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

function errorBody({ message, status, code }: Rejection): object {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error');
  return { type: 'error', error: { type, message, ...(code && { details: { error_code: code } }) } };
}

/** Anthropic Messages. */
export const anthropicWire: Wire = {
  name: 'anthropic',
  path: '/v1/messages',
  callIdPrefix: 'toolu',
  callIdPattern: /^[a-zA-Z0-9_-]+$/,
  toolNamePattern: /^[a-zA-Z0-9_-]{1,128}$/,
  keepAlive: eventFrame('ping'),
  decode,
  overflow: (tokens, contextWindow) =>
    new Rejection(`prompt is too long: ${tokens} tokens > ${contextWindow} maximum`),
  errorBody,
  errorFrame: (message) => eventFrame('error', errorBody(new Rejection(message, 529))),
};
