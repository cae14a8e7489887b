import assert from 'node:assert/strict';
import agentchart, { optionsOf } from '../engines/agentchart.js';
import { measure, measureWorkload } from '../measure.js';
import { load } from '../product.js';
import { addressOf, PROMPT, resultOf, WORKLOADS } from '../workloads.js';

export const description =
  'The conversations of the `many` workload, as workers of one session and as separate sessions.';

const { createAgent } = await load('agentchart');
const { scriptedModel } = await load('agentchart/testing');
const { spawnWorkers } = await load('agentchart/tools');

async function delegate(count, workload, origin) {
  let calls = 0;
  async function execute({ step }) {
    calls++;
    return resultOf(step);
  }
  const { steps } = workload;
  const worker = await optionsOf({ wire: 'chat', address: addressOf(origin, workload), steps, execute });

  const subtasks = Array.from({ length: count }, (_, index) => ({
    subtask: PROMPT,
    summary: `Part ${index}`,
  }));
  const agent = createAgent({
    model: scriptedModel([{ calls: [{ name: 'spawn', input: { subtasks } }] }, 'Done']),
    tools: { spawn: spawnWorkers({ ...worker, concurrency: count, maxSubtasks: count }) },
  });

  const run = agent.session().send(PROMPT);
  let succeeded = 0;
  for await (const event of run) {
    if (event.type === 'worker_done' && event.success) succeeded++;
  }
  assert.deepEqual([(await run.result).text, succeeded, calls], ['Done', count, count * (steps - 1)]);
}

function workers(count) {
  return async ({ origin }) => {
    await delegate(1, { steps: 2, deltas: 1 }, origin);
    return measure(() => delegate(count, WORKLOADS.many, origin));
  };
}

function sessions(count) {
  return (server) => measureWorkload(agentchart, { ...WORKLOADS.many, sessions: count }, server);
}

export const cases = {
  '100 workers': workers(100),
  '100 sessions': sessions(100),
  '500 workers': workers(500),
  '500 sessions': sessions(500),
};

export const targets = (results) =>
  [100, 500].map((count) => ({
    name: `CPU, ${count} workers / ${count} sessions`,
    value: results[`${count} workers`].cpuMs / results[`${count} sessions`].cpuMs,
    atMost: 1.5,
  }));
