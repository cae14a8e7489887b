import { variant } from '../engines/agentchart.js';
import { measureWorkload } from '../measure.js';
import { load } from '../product.js';
import { API_KEY, CONTEXT_WINDOW, MODELS, WORKLOADS } from '../workloads.js';

export const description =
  "Chat Completions over the built-in transport, a given `fetch`, and an SDK's client.";

/** The adapter's options for each way of sending. */
const TRANSPORTS = {
  'built in': (endpoint) => endpoint,
  fetch: (endpoint) => ({ ...endpoint, fetch }),
  async client(endpoint) {
    const { OpenAI } = await import('../../node_modules/openai/index.mjs');
    return { client: new OpenAI(endpoint) };
  },
};

function over(transport) {
  return async (setting) => {
    const { openaiCompatible } = await load('agentchart/openai');
    const sending = await TRANSPORTS[transport]({ apiKey: API_KEY, baseURL: `${setting.address}/v1` });
    const model = openaiCompatible(MODELS.chat, { ...sending, contextWindow: CONTEXT_WINDOW });
    return variant((options) => ({ ...options, model }))(setting);
  };
}

export const cases = Object.fromEntries(
  ['long', 'burst', 'many'].flatMap((workload) =>
    Object.keys(TRANSPORTS).map((transport) => [
      `${workload}, ${transport}`,
      (server) => measureWorkload(over(transport), WORKLOADS[workload], server),
    ]),
  ),
);
