import { variant } from '../engines/agentchart.js';
import { measureWorkload } from '../measure.js';
import { z } from '../product.js';

export const description =
  'A run of 50 steps in which the model is offered many tools, each with its own schema.';

function offering(count) {
  const engine = variant((options) => {
    const tools = { ...options.tools };
    for (let index = 1; index < count; index++) {
      tools[`search_${index}`] = {
        description: `Searches collection ${index} and returns the records that match best`,
        inputSchema: z.object({
          query: z.string(),
          limit: z.int().optional(),
          order: z.enum(['new', 'old']),
        }),
        execute: () => 'Nothing was found',
      };
    }
    return { ...options, tools };
  });
  return (server) => measureWorkload(engine, { steps: 50, deltas: 20 }, server);
}

export const cases = { '1 tool': offering(1), '50 tools': offering(50), '500 tools': offering(500) };

export const targets = (results) => [
  {
    name: 'CPU, 500 tools / 50 tools',
    value: results['500 tools'].cpuMs / results['50 tools'].cpuMs,
    atMost: 10,
  },
];
