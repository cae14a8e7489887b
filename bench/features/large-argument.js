import assert from 'node:assert/strict';
import { variant } from '../engines/agentchart.js';
import { measureWorkload } from '../measure.js';
import { z } from '../product.js';
import { TOOL } from '../workloads.js';

export const description = 'One call with a large argument, streamed 32 characters at a time.';

function streaming(megabytes, narrated) {
  const argumentBytes = megabytes * 1_000_000;
  let received = 0;

  const engine = variant((options) => {
    const lookup = options.tools[TOOL.name];
    const inputSchema = z.object({ step: z.number(), padding: z.string().default('') });
    const execute = (input) => {
      received = input.padding.length;
      return lookup.execute(input);
    };
    return { ...options, tools: { [TOOL.name]: { ...lookup, inputSchema, execute, narrated } } };
  });

  return async (server) => {
    const time = await measureWorkload(engine, { steps: 2, deltas: 1, argumentBytes }, server);
    assert.equal(received, argumentBytes);
    return time;
  };
}

export const cases = {
  '1 MB': streaming(1, false),
  '10 MB': streaming(10, false),
  '1 MB, narrated': streaming(1, true),
  '10 MB, narrated': streaming(10, true),
};

export const targets = (results) =>
  ['', ', narrated'].map((kind) => ({
    name: `CPU, 10 MB / 1 MB${kind}`,
    value: results[`10 MB${kind}`].cpuMs / results[`1 MB${kind}`].cpuMs,
    atMost: 11,
  }));
