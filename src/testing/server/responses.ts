import { z } from 'zod';
import { textOf, type TextBlock } from '../../core/messages.ts';
import { digest } from '../../core/text.ts';
import { inPieces } from '../scripted-model.ts';
import * as openai from './openai-format.ts';
import { parseArguments, Transcript } from './transcript.ts';
import type { Exchange, Frames, Reply, Wire } from './wire.ts';
import { eventFrame, parseBody, Rejection } from './wire.ts';

const textBlock = (text: string): TextBlock => ({ type: 'text', text });

const inputPart = z.union([
  z.object({ type: z.literal('input_text'), text: z.string() }).transform((part) => textBlock(part.text)),
  z
    .object({ type: z.literal('input_image'), image_url: openai.imageUrlSchema })
    .transform((part) => part.image_url),
]);
const outputPart = z.union([
  z.object({ type: z.literal('output_text'), text: z.string() }).transform((part) => textBlock(part.text)),
  z.object({ type: z.literal('refusal'), refusal: z.string() }).transform((part) => textBlock(part.refusal)),
]);
const inputContent = z.union([openai.plainTextSchema, z.array(inputPart)]);
const messageType = z.literal('message').default('message');
const itemId = z.string().nullish();

const itemSchema = z.union([
  z.object({ type: messageType, role: z.enum(['user', 'system', 'developer']), content: inputContent }),
  z.object({
    type: messageType,
    id: itemId,
    role: z.literal('assistant'),
    content: z.union([openai.plainTextSchema, z.array(outputPart)]),
  }),
  z.object({
    type: z.literal('function_call'),
    id: itemId,
    call_id: z.string(),
    name: z.string(),
    arguments: z.string(),
  }),
  z.object({ type: z.literal('function_call_output'), call_id: z.string(), output: inputContent }),
  z.object({
    type: z.literal('reasoning'),
    id: z.string(),
    summary: z.array(z.object({ text: z.string() })),
    encrypted_content: z.string().nullish(),
  }),
]);
type Item = z.infer<typeof itemSchema>;

const bodySchema = z.object({
  model: z.string(),
  instructions: z.string().nullish(),
  input: z.preprocess(
    (input) => (typeof input === 'string' ? [{ role: 'user', content: input }] : input),
    z.array(itemSchema),
  ),
  tools: z.array(openai.functionSchema).default([]),
  tool_choice: z.union([openai.toolModeSchema, z.object({ name: z.string() })]).default('auto'),
  text: z
    .object({ format: z.object({ schema: z.record(z.string(), z.unknown()).optional() }).optional() })
    .optional(),
  prompt_cache_key: z.string().optional(),
});

/** The id of an item that reasoning led to holds that reasoning's key, so the server need remember nothing. */
const LED_TO_BY = /^(?:fc|msg)_(\w+)_r\d+$/;

function encrypted(id: string, model: string): string {
  return `enc_${digest(id + model)}`;
}

function checkReasoning(items: Item[], model: string): void {
  const given = new Set<string>();
  for (const [index, item] of items.entries()) {
    if (item.type === 'reasoning') {
      if (!item.encrypted_content) {
        throw new Rejection(
          `Item with id '${item.id}' not found. Items are not persisted when store is false.`,
        );
      }
      if (item.encrypted_content !== encrypted(item.id, model)) {
        throw new Rejection(`The encrypted content for item '${item.id}' could not be verified.`);
      }
      if (given.has(item.id)) throw new Rejection(`Duplicate item found with id '${item.id}'.`);
      given.add(item.id);

      const next = items[index + 1];
      const isOutput = next?.type === 'message' ? next.role === 'assistant' : next?.type === 'function_call';
      if (!isOutput) {
        throw new Rejection(`Item '${item.id}' of type 'reasoning' was provided without its following item.`);
      }
    } else if ('id' in item && item.id) {
      const key = LED_TO_BY.exec(item.id)?.[1];
      if (key && !given.has(`rs_${key}`)) {
        throw new Rejection(`Item '${item.id}' was provided without its required 'reasoning' item.`);
      }
    }
  }
}

function decode(json: unknown): Exchange {
  const body = parseBody(bodySchema, json);
  checkReasoning(body.input, body.model);

  const transcript = new Transcript();
  const instructions = body.instructions ? [body.instructions] : [];
  for (const item of body.input) {
    if (item.type === 'reasoning') {
      const text = item.summary.map((part) => part.text).join('\n\n');
      transcript.continueAssistant([{ type: 'reasoning', text }]);
    } else if (item.type === 'function_call') {
      const input = parseArguments(item.arguments);
      transcript.continueAssistant([{ type: 'tool_call', id: item.call_id, name: item.name, input }]);
    } else if (item.type === 'function_call_output') transcript.result(item.call_id, item.output);
    else if (item.role === 'user') transcript.user(item.content);
    else if (item.role !== 'assistant') instructions.push(textOf(item.content));
    else if (item.content.length === 0) throw new Rejection('An assistant message has empty content');
    else transcript.continueAssistant(item.content);
  }

  return {
    request: {
      instructions: instructions.join('\n\n'),
      messages: transcript.messages,
      tools: body.tools,
      toolChoice: body.tool_choice,
      output: body.text?.format?.schema,
      cacheKey: body.prompt_cache_key,
    },
    encode: (reply) => encode(reply, body.model),
  };
}

type Event = [type: string, fields: object];

/** An output item: as it is announced, what streams in between, and as it ends. */
interface OutputItem {
  id: string;
  added: object;
  events: Event[];
  done: object;
}

function reasoningItem(id: string, text: string, model: string): OutputItem {
  const part = { type: 'summary_text', text };
  const at = { summary_index: 0 };
  const events: Event[] = [
    ['reasoning_summary_part.added', { ...at, part: { ...part, text: '' } }],
    ...inPieces(text).map((delta): Event => ['reasoning_summary_text.delta', { ...at, delta }]),
    ['reasoning_summary_text.done', { ...at, text }],
    ['reasoning_summary_part.done', { ...at, part }],
  ];
  const added = { type: 'reasoning', summary: [] };
  const done = { ...added, summary: text ? [part] : [], encrypted_content: encrypted(id, model) };
  return { id, added, events: text ? events : [], done };
}

function messageItem(id: string, { text, calls, finish }: Reply): OutputItem {
  const [type, field] = finish === 'refusal' ? ['refusal', 'refusal'] : ['output_text', 'text'];
  const part = { type, [field]: text, ...(type === 'output_text' && { annotations: [] }) };
  const at = { content_index: 0 };
  const phase = calls.length > 0 || finish === 'pause' ? 'commentary' : 'final_answer';
  const added = { type: 'message', role: 'assistant', status: 'in_progress', phase, content: [] };
  const events: Event[] = [
    ['content_part.added', { ...at, part: { ...part, [field]: '' } }],
    ...inPieces(text).map((delta): Event => [`${type}.delta`, { ...at, delta }]),
    [`${type}.done`, { ...at, [field]: text }],
    ['content_part.done', { ...at, part }],
  ];
  return { id, added, events, done: { ...added, status: 'completed', content: [part] } };
}

function callItem(id: string, call: Reply['calls'][number]): OutputItem {
  const added = {
    type: 'function_call',
    status: 'in_progress',
    call_id: call.id,
    name: call.name,
    arguments: '',
  };
  const events: Event[] = [
    ...inPieces(call.arguments).map((delta): Event => ['function_call_arguments.delta', { delta }]),
    ['function_call_arguments.done', { name: call.name, arguments: call.arguments }],
  ];
  return { id, added, events, done: { ...added, status: 'completed', arguments: call.arguments } };
}

function encode(reply: Reply, model: string): Frames {
  const { key, reasoning, text, calls, finish, usage } = reply;
  const stem = `${key}_${reasoning === undefined ? '' : 'r'}`;
  const items = calls.map((call, index) => callItem(`fc_${stem}${index}`, call));
  if (text) items.unshift(messageItem(`msg_${stem}0`, reply));
  if (reasoning !== undefined) items.unshift(reasoningItem(`rs_${key}`, reasoning, model));

  let sequence = 0;
  const frame = (type: string, fields: object): string =>
    eventFrame(`response.${type}`, { sequence_number: sequence++, ...fields });
  const head = { id: `resp_${key}`, object: 'response', created_at: Math.floor(Date.now() / 1000), model };

  const content = [
    frame('created', { response: { ...head, status: 'in_progress', output: [] } }),
    ...items.flatMap(({ id, added, events, done }, index) => [
      frame('output_item.added', { output_index: index, item: { id, ...added } }),
      ...events.map(([type, fields]) => frame(type, { output_index: index, item_id: id, ...fields })),
      frame('output_item.done', { output_index: index, item: { id, ...done } }),
    ]),
  ];

  let reason: string | undefined;
  if (finish === 'length') reason = 'max_output_tokens';
  if (finish === 'refusal' && !text) reason = 'content_filter';

  const response = {
    ...head,
    status: reason ? 'incomplete' : 'completed',
    incomplete_details: reason ? { reason } : null,
    output: items.map(({ id, done }) => ({ id, ...done })),
    usage: {
      input_tokens: usage.inputTokens,
      input_tokens_details: {
        cached_tokens: usage.cacheReadTokens,
        cache_write_tokens: usage.cacheCreationTokens,
      },
      output_tokens: usage.outputTokens,
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
  return { content, end: [frame(response.status, { response })] };
}

/** OpenAI Responses, with nothing stored between requests. */
export const responsesWire: Wire = {
  ...openai.format,
  name: 'responses',
  path: '/responses',
  callIdPattern: /^.{1,64}$/,
  decode,
  overflow: () =>
    new Rejection('Your input exceeds the context window of this model.', 400, 'context_length_exceeded'),
  errorFrame: (message) => eventFrame('error', { code: 'server_error', message, param: null }),
};
