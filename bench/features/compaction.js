import assert from 'node:assert/strict';
import { measure } from '../measure.js';
import { scriptedRun } from '../scripted-run.js';

export const description =
  'A long run in an 8,000-token window, on a scripted model. A step should not get slower.';

function running(steps) {
  return async () => {
    const startOfStep = [];
    let compactions = 0;
    const time = await measure(async () => {
      const onStep = () => startOfStep.push(performance.now());
      ({ compactions } = await scriptedRun({ steps, contextWindow: 8000, onStep }));
    });
    assert.ok(compactions > 0, 'Nothing was compacted');

    // The first quarter is left out: it is slow while the code is being compiled.
    const quarter = steps / 4;
    const usAStep = (from) => ((startOfStep[from + quarter - 1] - startOfStep[from]) * 1000) / (quarter - 1);
    return {
      ...time,
      compactions,
      'µs a step, 2nd quarter': usAStep(quarter),
      'µs a step, 4th quarter': usAStep(3 * quarter),
    };
  };
}

export const cases = { '200 steps': running(200), '2,000 steps': running(2000) };

export const targets = ({ '200 steps': small, '2,000 steps': large }) => [
  { name: 'CPU, 2,000 steps / 200 steps', value: large.cpuMs / small.cpuMs, atMost: 11 },
  {
    name: 'Time a step in 2,000, 4th quarter / 2nd',
    value: large['µs a step, 4th quarter'] / large['µs a step, 2nd quarter'],
    atMost: 1.25,
  },
];
