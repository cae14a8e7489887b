import { z } from 'zod';
import { textOf, type AssistantMessage } from '../../core/messages.ts';
import { inPieces } from '../scripted-model.ts';
import * as openai from './openai-format.ts';
import { parseArguments, Transcript } from './transcript.ts';
import type { Exchange, Frames, Reply, Wire } from './wire.ts';
import { dataFrame, parseBody, Rejection } from './wire.ts';

const textPart = z.object({ type: z.literal('text'), text: z.string() });
const imagePart = z
  .object({ type: z.literal('image_url'), image_url: z.object({ url: openai.imageUrlSchema }) })
  .transform((part) => part.image_url.url);
const textContent = z.union([openai.plainTextSchema, z.array(textPart)]);

const assistantSchema = z.object({
  role: z.literal('assistant'),
  content: textContent.nullish(),
  reasoning_content: z.string().nullish(),
  tool_calls: z
    .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) }))
    .min(1)
    .optional(),
});

const bodySchema = z.object({
  model: z.string(),
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({ role: z.enum(['system', 'developer']), content: textContent }),
      z.object({
        role: z.literal('user'),
        content: z.union([openai.plainTextSchema, z.array(z.union([textPart, imagePart]))]),
      }),
      assistantSchema,
      z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: textContent }),
    ]),
  ),
  tools: z
    .array(z.object({ type: z.literal('function'), function: openai.functionSchema }))
    .min(1)
    .optional(),
  tool_choice: z
    .union([
      openai.toolModeSchema,
      z.object({ function: z.object({ name: z.string() }) }).transform((c) => c.function),
    ])
    .optional(),
  response_format: z
    .object({ json_schema: z.object({ schema: z.record(z.string(), z.unknown()) }).optional() })
    .optional(),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
  prompt_cache_key: z.string().optional(),
});
type Body = z.infer<typeof bodySchema>;

function assistantContent(message: z.infer<typeof assistantSchema>): AssistantMessage['content'] {
  const content: AssistantMessage['content'] = [...(message.content ?? [])];
  for (const { id, function: call } of message.tool_calls ?? []) {
    content.push({ type: 'tool_call', id, name: call.name, input: parseArguments(call.arguments) });
  }

  // Reasoning alone does not make a message on this wire.
  if (message.reasoning_content && content.length > 0) {
    content.unshift({ type: 'reasoning', text: message.reasoning_content });
  }
  return content;
}

function decode(json: unknown): Exchange {
  const body = parseBody(bodySchema, json);
  if (body.tool_choice && !body.tools)
    throw new Rejection('tool_choice is only allowed when tools are specified');

  const transcript = new Transcript();
  const instructions: string[] = [];
  for (const message of body.messages) {
    if (message.role === 'user') transcript.user(message.content);
    else if (message.role === 'assistant') transcript.assistant(assistantContent(message));
    else if (message.role === 'tool') transcript.result(message.tool_call_id, message.content);
    else instructions.push(textOf(message.content));
  }

  return {
    request: {
      instructions: instructions.join('\n\n'),
      messages: transcript.messages,
      tools: body.tools?.map((tool) => tool.function) ?? [],
      toolChoice: body.tool_choice ?? 'auto',
      output: body.response_format?.json_schema?.schema,
      cacheKey: body.prompt_cache_key,
    },
    encode: (reply) => encode(reply, body),
  };
}

function encode({ key, reasoning = '', text, calls, finish, usage }: Reply, body: Body): Frames {
  const created = Math.floor(Date.now() / 1000);
  const head = { id: `chatcmpl-${key}`, object: 'chat.completion.chunk', created, model: body.model };
  const chunk = (delta: object, reason: string | null = null): string =>
    dataFrame({ ...head, choices: [{ index: 0, delta, finish_reason: reason }] });

  const content = [
    chunk({ role: 'assistant', content: '' }),
    ...inPieces(reasoning).map((piece) => chunk({ reasoning_content: piece })),
    ...inPieces(text).map((piece) => chunk(finish === 'refusal' ? { refusal: piece } : { content: piece })),
    ...calls.flatMap(({ id, name, arguments: written }, index) => [
      chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...inPieces(written).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];

  let reason = calls.length > 0 ? 'tool_calls' : 'stop';
  if (finish === 'length') reason = 'length';
  if (finish === 'refusal' && !text) reason = 'content_filter';

  const counts = {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    prompt_tokens_details: {
      cached_tokens: usage.cacheReadTokens,
      cache_write_tokens: usage.cacheCreationTokens,
    },
  };
  const report = body.stream_options?.include_usage
    ? [dataFrame({ ...head, choices: [], usage: counts })]
    : [];
  return { content, end: [chunk({}, reason), ...report, 'data: [DONE]\n\n'] };
}

/** OpenAI Chat Completions. */
export const chatWire: Wire = {
  ...openai.format,
  name: 'chat',
  path: '/chat/completions',
  callIdPattern: /^.{1,40}$/,
  decode,
  overflow: (tokens, contextWindow) =>
    new Rejection(
      `This model's maximum context length is ${contextWindow} tokens. However, your messages resulted in ${tokens} tokens.`,
      400,
      'context_length_exceeded',
    ),
  errorFrame: (message) => dataFrame(openai.format.errorBody(new Rejection(message, 500))),
};
