import type { AssistantMessage, ContentBlock, Message } from '../../core/messages.ts';
import type { ToolChoice } from '../../core/model.ts';
import { CONTINUE, hasText, messageConverter, sendable, spokenBlocks, wireId, wireName } from '../history.ts';
import { encode, encodeFields, encodeItems, joinJson, memoizeLast, toJson } from '../json-body.ts';
import type { ModelOptions } from '../options.ts';
import { anthropicFormat } from '../output-schema.ts';
import { toolsEncoder } from '../tool-schema.ts';
import type { StreamingResource } from '../transport/connect.ts';
import type { Wire } from '../wire.ts';

/** The options of `anthropic`. Its client is an `Anthropic`, or one of the Bedrock, Vertex or Foundry SDKs. */
export interface AnthropicOptions extends ModelOptions<{ baseURL: string; messages: StreamingResource }> {
  /** Passed on as it is. Current models stream their thinking only with `display: 'summarized'`. */
  thinking?: { type: string; budget_tokens?: number; display?: 'summarized' | 'omitted' };
  effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max';
  /** How long the prompt cache keeps an entry. Five minutes by default. */
  cacheTtl?: '5m' | '1h';
}

/** The content blocks of one message. Neighbouring ones of the user's side make one turn. */
interface Entry {
  fromUser: boolean;
  bytes: Uint8Array;
  /** The server paused this turn, and takes it back with no user's turn after it. */
  paused?: boolean;
}

const CALL_ID = /^[\w-]{1,128}$/;

const OPEN_USER = encode(',{"role":"user","content":[');
const OPEN_ASSISTANT = encode(',{"role":"assistant","content":[');
const CLOSE = encode(']}');
const OPEN_MESSAGES = encode(',"messages":[');
const CONTINUATION: Entry = { fromUser: true, bytes: encodeItems([{ type: 'text', text: CONTINUE }]) };

function toPart(block: ContentBlock): unknown {
  return block.type === 'text'
    ? { type: 'text', text: block.text }
    : { type: 'image', source: { type: 'base64', media_type: block.mediaType, data: block.data } };
}

function assistantEntry(message: AssistantMessage, replay: boolean): Entry {
  const paused = replay && message.content.at(-1)?.meta?.paused === true;
  const blocks = paused ? message.content : spokenBlocks(message);

  const parts = blocks.flatMap((block): unknown[] => {
    if (block.type === 'text') return hasText(block.text) ? [toPart(block)] : [];
    if (block.type === 'tool_call') {
      const id = wireId(block.id, block.providerId, CALL_ID);
      return [{ type: 'tool_use', id, name: wireName(block.name), input: block.input }];
    }

    const { signature, opaque } = (replay && block.meta) || {};
    if (signature) return [{ type: 'thinking', thinking: block.text, signature }];
    return opaque ? [opaque] : [];
  });
  return { fromUser: false, bytes: encodeItems(parts), paused };
}

function toEntry(message: Message, replay: boolean, images: boolean | undefined): Entry {
  if (message.role === 'assistant') return assistantEntry(message, replay);

  const content = sendable(message.content, images).map(toPart);
  if (message.role === 'user') return { fromUser: true, bytes: encodeItems(content) };

  const result = {
    type: 'tool_result',
    tool_use_id: wireId(message.toolCallId, message.providerId, CALL_ID),
    content,
    is_error: message.status === 'success' ? undefined : true,
  };
  return { fromUser: true, bytes: encodeItems([result]) };
}

/** Appends alternating turns that begin and end with the user's. Returns where each user's turn ends. */
function appendTurns(pieces: Uint8Array[], entries: Entry[]): number[] {
  const userEnds: number[] = [];
  let previous: Entry | undefined;

  function append(entry: Entry): void {
    if (entry.fromUser !== previous?.fromUser) {
      if (previous?.fromUser) userEnds.push(pieces.length - 1);
      if (previous) pieces.push(CLOSE);
      pieces.push(entry.fromUser ? OPEN_USER : OPEN_ASSISTANT);
    }
    pieces.push(entry.bytes);
    previous = entry;
  }

  const needsUser = (): boolean => !previous?.fromUser && !previous?.paused;

  for (const entry of entries) {
    if (entry.bytes.length === 0) continue;
    if (!entry.fromUser && needsUser()) append(CONTINUATION);
    append(entry);
  }
  if (needsUser()) append(CONTINUATION);

  if (previous?.fromUser) userEnds.push(pieces.length - 1);
  pieces.push(CLOSE);
  return userEnds;
}

function toChoice(choice: ToolChoice): unknown {
  if (typeof choice !== 'string') return { type: 'tool', name: choice.name };
  return choice === 'auto' ? undefined : { type: choice === 'required' ? 'any' : 'none' };
}

/** Builds the bodies of one model's Messages requests. */
export function messagesBody(
  model: string,
  options: AnthropicOptions,
  maxTokens: number,
): Wire<unknown>['body'] {
  const { tools: extraTools, output_config: extraConfig, ...extraFields } = options.body ?? {};
  const convert = messageConverter((message, replay) => toEntry(message, replay, options.images));
  const encodeTools = toolsEncoder(
    ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),
    extraTools,
  );

  // Breakpoints on blocks work on every platform; the top-level field does not.
  const cacheControl = options.cache === false ? undefined : { type: 'ephemeral', ttl: options.cacheTtl };
  const breakpoint = cacheControl && encode(`,"cache_control":${toJson(cacheControl)}}`);

  const opening = encode(`{"model":${toJson(model)}`);
  const encodeSystem = memoizeLast((text) => {
    const system = [{ type: 'text', text, cache_control: cacheControl }];
    return encodeFields(hasText(text) && !('system' in extraFields) ? { system } : {});
  });

  return ({ instructions, messages, tools, toolChoice, output }, replays) => {
    const schema = output && anthropicFormat(output);
    const system =
      output && !schema
        ? `${instructions}\n\nYour final answer must be only JSON that matches this schema: ${toJson(output)}`
        : instructions;

    const config = { effort: options.effort, format: schema && { type: 'json_schema', schema } };
    const fields = encodeFields({
      stream: true,
      max_tokens: maxTokens,
      thinking: options.thinking,
      tool_choice: tools.length > 0 ? toChoice(toolChoice) : undefined,
      output_config: schema || options.effort || extraConfig ? Object.assign(config, extraConfig) : undefined,
      ...extraFields,
    });

    const pieces = [opening, fields, encodeSystem(system), encodeTools(tools), OPEN_MESSAGES];
    const entries = messages.map((message) => convert(message, replays));
    const userEnds = appendTurns(pieces, entries);
    pieces.push(CLOSE);

    // The last breakpoint writes the cache. The one before reads what the previous step wrote, which the
    // server would not find by itself more than 20 blocks back. Each replaces its block's closing brace.
    for (const index of breakpoint ? userEnds.slice(-2).reverse() : []) {
      pieces.splice(index, 1, pieces[index]!.subarray(0, -1), breakpoint!);
    }
    return joinJson(pieces);
  };
}
