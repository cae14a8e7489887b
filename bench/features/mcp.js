import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { measure } from '../measure.js';
import { load } from '../product.js';

export const description =
  'A reply of 200 steps that each call one tool of an MCP server over stdio, on a scripted model. ' +
  'The server’s own CPU is not counted, nor is the first connection outside its own column.';

const STEPS = 200;
const SERVER = fileURLToPath(new URL('../../test/mcp/fixtures/stdio-server.mjs', import.meta.url));

function calling({ tools, resultLength }) {
  return async () => {
    const { createAgent } = await load('agentchart');
    const { mcp } = await load('agentchart/mcp');
    const { scriptedModel } = await load('agentchart/testing');

    const names = ['big', ...Array.from({ length: tools - 1 }, (_, index) => `search_${index}`)];
    const call = { calls: [{ name: 'mcp__bench__big', input: { length: resultLength } }] };
    const agent = createAgent({
      model: scriptedModel([call, 'Ready', ...Array(STEPS).fill(call), 'Done'], { contextWindow: 1e9 }),
      toolsets: [
        mcp({ name: 'bench', command: process.execPath, args: [SERVER, JSON.stringify({ tools: names })] }),
      ],
      permissions: { allow: ['mcp__bench__*'] },
      maxIterations: STEPS + 2,
    });

    async function converse(calls) {
      let served = 0;
      for await (const event of agent.session().send('Go')) {
        if (event.type === 'tool_result' && event.content.length === resultLength) served++;
      }
      assert.equal(served, calls, 'A call was skipped or failed');
    }

    const connecting = await measure(() => converse(1));
    const running = await measure(() => converse(STEPS));
    await agent.close();
    return { ...running, 'First reply, CPU ms': connecting.cpuMs };
  };
}

export const cases = {
  '10 tools': calling({ tools: 10, resultLength: 100 }),
  '1,000 tools': calling({ tools: 1000, resultLength: 100 }),
  '10 tools, results of 40,000 characters': calling({ tools: 10, resultLength: 40_000 }),
};

export const targets = (results) => [
  {
    name: 'CPU, 1,000 tools / 10 tools',
    value: results['1,000 tools'].cpuMs / results['10 tools'].cpuMs,
    atMost: 2,
  },
];
