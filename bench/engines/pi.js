import { Agent } from '@earendil-works/pi-agent-core';
import { num, obj } from '@earendil-works/pi-schema';
import { API_KEY, CONTEXT_WINDOW, INSTRUCTIONS, MODELS, PROMPT, TOOL } from '../workloads.js';

const APIS = { chat: 'openai-completions', responses: 'openai-responses', anthropic: 'anthropic-messages' };

/** @type {import('../measure.js').Engine} */
export default async function pi({ wire, address, execute }) {
  // The API module alone is its leanest documented path: no provider registry, no telemetry spans.
  const { streamSimple } = await import(`@earendil-works/pi-ai/api/${APIS[wire]}`);
  const model = {
    id: MODELS[wire],
    name: MODELS[wire],
    api: APIS[wire],
    provider: 'bench',
    baseUrl: wire === 'anthropic' ? address : `${address}/v1`,
    reasoning: false,
    input: ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: CONTEXT_WINDOW,
    maxTokens: 64_000,
  };
  const lookup = {
    ...TOOL,
    label: TOOL.name,
    parameters: obj({ step: num() }),
    execute: async (_id, input) => ({ content: [{ type: 'text', text: await execute(input) }], details: {} }),
  };

  return async (onText) => {
    const agent = new Agent({
      initialState: { systemPrompt: INSTRUCTIONS, model, tools: [lookup] },
      streamFn: streamSimple,
      getApiKey: () => API_KEY,
    });
    agent.subscribe(({ type, assistantMessageEvent: update }) => {
      if (type === 'message_update' && update.type === 'text_delta') onText(update.delta);
    });

    await agent.prompt(PROMPT);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
  };
}
