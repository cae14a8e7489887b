import { createAgent, tool } from 'langchain';
import { z } from 'zod';
import { API_KEY, INSTRUCTIONS, MODELS, PROMPT, TOOL } from '../workloads.js';

async function modelOf(wire, address) {
  const settings = { model: MODELS[wire], apiKey: API_KEY };
  if (wire === 'anthropic') {
    const { ChatAnthropic } = await import('@langchain/anthropic');
    return new ChatAnthropic({ ...settings, anthropicApiUrl: address });
  }

  const { ChatOpenAI } = await import('@langchain/openai');
  const configuration = { baseURL: `${address}/v1` };
  return new ChatOpenAI({ ...settings, configuration, useResponsesApi: wire === 'responses' });
}

/** @type {import('../measure.js').Engine} */
export default async function langchain({ wire, address, steps, execute }) {
  const agent = createAgent({
    model: await modelOf(wire, address),
    systemPrompt: INSTRUCTIONS,
    tools: [tool(execute, { ...TOOL, schema: z.object({ step: z.number() }) })],
  });

  return async (onText) => {
    // This mode gives tokens, calls and results without the cost of `streamEvents`.
    const stream = await agent.stream(
      { messages: [{ role: 'user', content: PROMPT }] },
      { streamMode: 'messages', recursionLimit: 2 * steps + 2 },
    );
    for await (const [message] of stream) {
      if (message.type === 'ai') onText(message.text);
    }
  };
}
