import { load, z } from '../product.js';
import { API_KEY, CONTEXT_WINDOW, INSTRUCTIONS, MODELS, PROMPT, TOOL } from '../workloads.js';

const { createAgent, tool } = await load('agentchart');

async function modelOf(wire, address) {
  const settings = { apiKey: API_KEY, contextWindow: CONTEXT_WINDOW };
  if (wire === 'anthropic') {
    const { anthropic } = await load('agentchart/anthropic');
    return anthropic(MODELS[wire], { ...settings, baseURL: address });
  }

  const { openai, openaiCompatible } = await load('agentchart/openai');
  return (wire === 'chat' ? openaiCompatible : openai)(MODELS[wire], {
    ...settings,
    baseURL: `${address}/v1`,
  });
}

/**
 * The benchmark's tool. It runs unasked, as on the peers, and is not read-only, so each call pays for
 * being crash-safe.
 * @param {(input: { step: number }) => unknown} execute
 */
export function lookupTool(execute) {
  const inputSchema = z.object({ step: z.number() });
  return tool({ description: TOOL.description, inputSchema, approval: 'never', execute });
}

/**
 * The options of the benchmark's agent. Features change what they measure.
 * @param {import('../measure.js').Setting} setting
 */
export async function optionsOf({ wire, address, steps, execute }) {
  return {
    model: await modelOf(wire, address),
    instructions: INSTRUCTIONS,
    tools: { [TOOL.name]: lookupTool(execute) },
    maxIterations: steps + 1,
  };
}

/**
 * Sends the prompt, reads every event, and throws unless the reply completes.
 * @param {{ send(text: string): AsyncIterable<object> & { result: Promise<object> } }} session
 * @param {(delta: string) => void} [onText]
 */
export async function converse(session, onText = () => {}) {
  const run = session.send(PROMPT);
  for await (const event of run) {
    if (event.type === 'token') onText(event.content);
  }

  const outcome = await run.result;
  if (outcome.reason !== 'completed') throw new Error(`The reply ended as ${JSON.stringify(outcome)}`);
}

/**
 * The engine with other options.
 * @param {(options: object) => object} change
 * @returns {import('../measure.js').Engine}
 */
export function variant(change) {
  return async (setting) => {
    const agent = createAgent(change(await optionsOf(setting)));
    return (onText) => converse(agent.session(), onText);
  };
}

export default variant((options) => options);
