import { TOOL } from '../workloads.js';

/**
 * @typedef {object} Turn
 * @property {string} key Unique to the response.
 * @property {string} text
 * @property {string[] | undefined} call The pieces of the call's arguments.
 * @property {number} inputTokens
 * @property {number} outputTokens
 *
 * @typedef {object} Wire
 * @property {(turn: Turn) => string} open
 * @property {(text: string, key: string) => string} delta
 * @property {(turn: Turn) => string} close
 */

const data = (fields) => `data: ${JSON.stringify(fields)}\n\n`;
const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;

const chatHead = (key) => ({
  id: `chatcmpl-${key}`,
  object: 'chat.completion.chunk',
  created: 1,
  model: 'bench',
});
const chunk = (key, delta, reason = null) =>
  data({ ...chatHead(key), choices: [{ index: 0, delta, finish_reason: reason }] });

/** @type {Wire} */
const chat = {
  open: ({ key }) => chunk(key, { role: 'assistant', content: '' }),
  delta: (content, key) => chunk(key, { content }),
  close({ key, call, inputTokens, outputTokens }) {
    const fragment = (fields) => chunk(key, { tool_calls: [{ index: 0, ...fields }] });
    const usage = {
      prompt_tokens: inputTokens,
      completion_tokens: outputTokens,
      total_tokens: inputTokens + outputTokens,
    };

    let frames = '';
    if (call) {
      frames += fragment({
        id: `call_${key}`,
        type: 'function',
        function: { name: TOOL.name, arguments: '' },
      });
      for (const piece of call) frames += fragment({ function: { arguments: piece } });
    }
    frames += chunk(key, {}, call ? 'tool_calls' : 'stop');
    return `${frames}${data({ ...chatHead(key), choices: [], usage })}data: [DONE]\n\n`;
  },
};

const responseHead = (key) => ({ id: `resp_${key}`, object: 'response', created_at: 1, model: 'bench' });
const messageHead = (key) => ({ id: `msg_${key}`, type: 'message', role: 'assistant' });
const inMessage = (key) => ({ item_id: `msg_${key}`, output_index: 0, content_index: 0 });
const outputText = (text) => ({ type: 'output_text', text, annotations: [] });

/** @type {Wire} */
const responses = {
  open: ({ key }) =>
    event('response.created', { response: { ...responseHead(key), status: 'in_progress', output: [] } }) +
    event('response.output_item.added', {
      output_index: 0,
      item: { ...messageHead(key), status: 'in_progress', content: [] },
    }) +
    event('response.content_part.added', { ...inMessage(key), part: outputText('') }),
  delta: (delta, key) => event('response.output_text.delta', { ...inMessage(key), delta }),
  close({ key, text, call, inputTokens, outputTokens }) {
    const output = [{ ...messageHead(key), status: 'completed', content: [outputText(text)] }];
    let frames =
      event('response.output_text.done', { ...inMessage(key), text }) +
      event('response.content_part.done', { ...inMessage(key), part: outputText(text) }) +
      event('response.output_item.done', { output_index: 0, item: output[0] });

    if (call) {
      const head = { id: `fc_${key}`, type: 'function_call', call_id: `call_${key}`, name: TOOL.name };
      const item = { ...head, status: 'completed', arguments: call.join('') };
      const at = { item_id: item.id, output_index: 1 };
      frames += event('response.output_item.added', {
        output_index: 1,
        item: { ...head, status: 'in_progress', arguments: '' },
      });
      for (const delta of call) frames += event('response.function_call_arguments.delta', { ...at, delta });
      frames += event('response.function_call_arguments.done', { ...at, arguments: item.arguments });
      frames += event('response.output_item.done', { output_index: 1, item });
      output.push(item);
    }

    const usage = {
      input_tokens: inputTokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: inputTokens + outputTokens,
    };
    const response = { ...responseHead(key), status: 'completed', output, usage };
    return frames + event('response.completed', { response });
  },
};

/** @type {Wire} */
const anthropic = {
  open: ({ key, inputTokens }) =>
    event('message_start', {
      message: {
        ...messageHead(key),
        model: 'bench',
        content: [],
        stop_reason: null,
        usage: { input_tokens: inputTokens, output_tokens: 1 },
      },
    }) + event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
  delta: (text) => event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
  close({ key, call, outputTokens }) {
    let frames = event('content_block_stop', { index: 0 });
    if (call) {
      const block = { type: 'tool_use', id: `toolu_${key}`, name: TOOL.name, input: {} };
      frames += event('content_block_start', { index: 1, content_block: block });
      for (const piece of call) {
        frames += event('content_block_delta', {
          index: 1,
          delta: { type: 'input_json_delta', partial_json: piece },
        });
      }
      frames += event('content_block_stop', { index: 1 });
    }

    const delta = { stop_reason: call ? 'tool_use' : 'end_turn', stop_sequence: null };
    return (
      frames +
      event('message_delta', { delta, usage: { output_tokens: outputTokens } }) +
      event('message_stop')
    );
  },
};

/** Each wire, by how its path ends. */
export const WIRES = { completions: chat, responses, messages: anthropic };
