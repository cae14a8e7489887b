import { describe, expect, it } from 'vitest';
import { ask, failureOf, historyOf, user, WIRES } from '../harness.ts';

const address = process.env.AGENTCHART_LLAMA_URL;
if (!address) throw new Error('Set AGENTCHART_LLAMA_URL to a llama.cpp server that was started with --jinja');

// Even a model that knows nothing makes a valid call when it is forced to choose from a list.
const city = { type: 'string', enum: ['Oslo', 'Lima'] };
const tools = [
  {
    name: 'weather',
    description: 'The weather in a city',
    parameters: { type: 'object', properties: { city }, required: ['city'] },
  },
];

describe.each(WIRES)('llama.cpp over $wire', ({ create }) => {
  const modelWith = (maxTokens) =>
    create('llama', { baseURL: new URL('/v1', address).href, maxTokens, body: { temperature: 0 } });

  it('calls a tool and takes its result', async () => {
    const request = { instructions: 'Be brief.', messages: [user('Is it sunny?')], tools };
    const model = modelWith(400);
    const first = await ask(model, { ...request, toolChoice: 'required' });

    const call = first.content.find(({ type }) => type === 'tool_call');
    expect(call.name).toBe('weather');
    expect(city.enum).toContain(JSON.parse(call.arguments).city);
    expect(first.streamed.calls[0]).toEqual({ name: 'weather', arguments: call.arguments });

    const messages = [...request.messages, ...historyOf(model, first)];
    const second = await ask(model, { ...request, messages, toolChoice: 'required' });
    expect(second.usage.inputTokens).toBeGreaterThan(first.usage.inputTokens);
    expect(second.content).not.toEqual([]);
  });

  it('reports an answer that the limit cut', async () => {
    expect((await ask(modelWith(5), { tools, toolChoice: 'required' })).finish).toBe('length');
  });

  it('recognises a prompt that does not fit', async () => {
    const error = await failureOf(modelWith(2), { messages: [user('a b '.repeat(200_000))] });
    expect(error.code).toBe('context_overflow');
  });
});
