import { createServer } from 'node:http';
import { afterEach, beforeEach, onTestFinished, vi } from 'vitest';
import { anthropic } from '../../src/models/anthropic.ts';
import { openai, openaiCompatible } from '../../src/models/openai.ts';
import { modelServer } from '../../src/testing/server/model-server.ts';

/** One adapter for each wire. */
export const WIRES = [
  { wire: 'chat', id: 'some-model', create: openaiCompatible },
  { wire: 'responses', id: 'gpt-6.2-sol', create: openai },
  { wire: 'anthropic', id: 'claude-sonnet-5-6', create: anthropic },
];

export const PIXEL = { type: 'image', mediaType: 'image/png', data: 'iVBORw0KGgo=' };

export const WEATHER = {
  name: 'weather',
  description: 'The weather in a city',
  parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
};

/** Keeps the keys and URLs of whoever runs the tests out of them. */
export function withoutProviderVariables() {
  beforeEach(() => {
    const ours = /^(OPENAI|ANTHROPIC|GEMINI|GOOGLE|DEEPSEEK|DASHSCOPE|XAI|MOONSHOT|OLLAMA|VLLM)_/;
    for (const name of Object.keys(process.env)) if (ours.test(name)) vi.stubEnv(name, undefined);
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    vi.unstubAllGlobals();
  });
}

export const text = (value, meta?) => ({ type: 'text', text: value, ...(meta && { meta }) });
export const reasoning = (value, meta?) => ({ type: 'reasoning', text: value, ...(meta && { meta }) });
export const call = (id, rest = {}) => ({ type: 'tool_call', id, name: 'weather', input: {}, ...rest });

const blocksOf = (content) => content.map((block) => (typeof block === 'string' ? text(block) : block));

export const user = (...content) => ({ id: 'user', role: 'user', content: blocksOf(content) });

/** A message that `model` wrote under the prefix of `ask`. */
export function assistant(model, ...content) {
  const origin = model && { provider: model.provider, model: model.id, prefix: 'prefix' };
  return { id: 'assistant', role: 'assistant', content: blocksOf(content), origin };
}

export function resultOf({ id, providerId, name }, content = ['Sunny'], status = 'success') {
  return {
    id: 'tool',
    role: 'tool',
    toolCallId: id,
    providerId,
    tool: name,
    status,
    content: blocksOf(content),
  };
}

/** A response as the engine would add it to the history, followed by a result for each call. */
export function historyOf(model, response) {
  const content = response.content.map(({ arguments: written, ...block }) =>
    block.type === 'tool_call'
      ? { ...block, id: `call_${crypto.randomUUID().slice(0, 8)}`, input: JSON.parse(written || '{}') }
      : block,
  );
  const results = content.filter(({ type }) => type === 'tool_call').map((block) => resultOf(block));
  return JSON.parse(JSON.stringify([assistant(model, ...content), ...results]));
}

/** Makes one request. The response comes with `streamed`: everything that was reported on the way. */
export async function ask(
  model,
  request = {},
  { signal = new AbortController().signal, onText = () => {} } = {},
) {
  const streamed = { text: '', reasoning: '', reasoned: [], calls: [], inputTokens: undefined };
  const stream = {
    text(delta) {
      streamed.text += delta;
      onText(delta);
    },
    reasoning: (delta) => (streamed.reasoning += delta),
    reasoned: (block) => streamed.reasoned.push(block),
    toolCall(index, name, delta) {
      streamed.calls[index] = { name, arguments: (streamed.calls[index]?.arguments ?? '') + delta };
    },
    inputTokens: (count) => (streamed.inputTokens = count),
  };
  const defaults = {
    instructions: '',
    messages: [user('Hi')],
    tools: [],
    toolChoice: 'auto',
    prefix: 'prefix',
  };
  return { ...(await model.generate({ ...defaults, ...request }, { signal, stream })), streamed };
}

/** The error of a request that must fail. */
export function failureOf(...request) {
  return ask(...request).then(
    () => Promise.reject(new Error('The request succeeded')),
    (error) => error,
  );
}

/** Events as a stream's text. Those with a `type` are named, as Responses and Anthropic name theirs. */
export function sse(events) {
  const frame = (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  return events.map((event) => (typeof event === 'string' ? `data: ${event}\n\n` : frame(event))).join('');
}

export const chunk = (delta, reason = null) => ({ choices: [{ index: 0, delta, finish_reason: reason }] });

/** The least that each wire needs to say "Hello". */
export const HELLO = {
  chat: [chunk({ content: 'Hello' }), chunk({}, 'stop'), '[DONE]'],
  responses: [
    { type: 'response.output_text.delta', output_index: 0, delta: 'Hello' },
    { type: 'response.completed', response: {} },
  ],
  anthropic: [
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: 'Hello' } },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
    { type: 'message_stop' },
  ],
};

/** A `fetch` that connects to nothing. It gives each answer in turn, and then the last one for ever. */
export function fakeFetch(...answers) {
  const sent = [];
  async function fetch(url, init) {
    const answer = answers[Math.min(sent.length, answers.length - 1)];
    sent.push({
      url: String(url),
      headers: Object.fromEntries(new Headers(init.headers)),
      body: JSON.parse(init.body),
    });
    return typeof answer === 'function' ? answer() : new Response(sse(answer));
  }
  return Object.assign(fetch, { sent });
}

/** A model whose requests go to `fakeFetch`, and the requests that it has sent. */
export function offline(create, id, answers, options = {}) {
  const fetch = fakeFetch(...answers);
  return { model: create(id, { apiKey: 'test-key', fetch, ...options }), sent: fetch.sent };
}

/** The strict server of the test kit, closed after the test. */
export async function strictServer(script, options?) {
  const server = await modelServer(script, options);
  onTestFinished(() => server.close());
  return server;
}

/** A loopback server that answers once it has read a request's body, closed after the test. */
export async function rawServer(answer, server = createServer()) {
  const requests = [];
  server.on('request', (request, response) => {
    const parts = [];
    request.on('data', (part) => parts.push(part));
    request.on('end', () => {
      const { method, url, headers, socket } = request;
      requests.push({ method, url, headers, socket, body: Buffer.concat(parts).toString() });
      answer(response, request);
    });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}/v1`, requests };
}
