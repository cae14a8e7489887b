import assert from 'node:assert/strict';
import { converse, lookupTool } from './engines/agentchart.js';
import { load } from './product.js';
import { deltasOf, INSTRUCTIONS, resultOf, TOOL } from './workloads.js';

const { createAgent } = await load('agentchart');
const { scriptedModel } = await load('agentchart/testing');

const TEXT = deltasOf(20).join('');

/**
 * The `long` workload at any length, on a model in this process, so that only the engine is measured.
 * @param {{ steps: number, contextWindow: number, store?: object, onStep?: (step: number) => void }} options
 */
export async function scriptedRun({ steps, contextWindow, store, onStep }) {
  let step = 0;
  let executed = 0;
  let compactions = 0;

  const model = scriptedModel(
    ({ tools }) => {
      // The model would otherwise keep every request.
      model.requests.length = 0;
      if (tools.length === 0) return `Summary ${++compactions}: ${step} steps are done.`;

      step++;
      onStep?.(step);
      return { text: TEXT, calls: step < steps ? [{ name: TOOL.name, input: { step } }] : [] };
    },
    { contextWindow },
  );
  const lookup = lookupTool((input) => {
    executed++;
    return resultOf(input.step);
  });
  const tools = { [TOOL.name]: lookup };
  const agent = createAgent({ model, store, instructions: INSTRUCTIONS, tools, maxIterations: steps + 1 });

  const session = agent.session();
  await converse(session);
  await agent.close();
  assert.equal(executed, steps - 1);
  return { sessionId: session.id, compactions };
}
