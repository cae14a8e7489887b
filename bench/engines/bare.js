// The floor: the least that any engine must do, with no validation, retries or events.
import { once } from 'node:events';
import { request } from 'node:http';
import { INSTRUCTIONS, MODELS, PROMPT, TOOL } from '../workloads.js';

const parameters = { type: 'object', properties: { step: { type: 'number' } }, required: ['step'] };
const tools = [{ type: 'function', function: { ...TOOL, parameters } }];

async function respond(address, messages, onText) {
  const sent = request(`${address}/v1/chat/completions`, { method: 'POST' });
  sent.end(JSON.stringify({ model: MODELS.chat, stream: true, messages, tools }));
  const [response] = await once(sent, 'response');

  const message = { role: 'assistant', content: '' };
  let rest = '';
  response.setEncoding('utf8').on('data', (chunk) => {
    const frames = (rest + chunk).split('\n\n');
    rest = frames.pop();
    for (const frame of frames) {
      if (frame === 'data: [DONE]') continue;
      const { content, tool_calls: calls } = JSON.parse(frame.slice('data: '.length)).choices[0]?.delta ?? {};
      if (content) {
        message.content += content;
        onText(content);
      }
      if (calls?.[0].id) message.tool_calls = calls;
      else if (calls) message.tool_calls[0].function.arguments += calls[0].function.arguments;
    }
  });
  await once(response, 'end');
  return message;
}

/** @type {import('../measure.js').Engine} */
export default function bare({ address, execute }) {
  return async (onText) => {
    const messages = [
      { role: 'system', content: INSTRUCTIONS },
      { role: 'user', content: PROMPT },
    ];
    for (;;) {
      const message = await respond(address, messages, onText);
      const call = message.tool_calls?.[0];
      if (!call) return;

      const content = await execute(JSON.parse(call.function.arguments));
      messages.push(message, { role: 'tool', tool_call_id: call.id, content });
    }
  };
}
