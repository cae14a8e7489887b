// A run with two workers, relayed to Stately's inspector. Pass --watch to keep the page open until Enter.
import { once } from 'node:events';
import { createAgent, tool } from 'agentchart';
import { startInspector } from 'agentchart/inspect';
import { scriptedModel } from 'agentchart/testing';
import { spawnWorkers } from 'agentchart/tools';
import { z } from 'zod';

const watching = process.argv.includes('--watch');
const delayMs = watching ? 400 : 0;

async function pause(prompt: string) {
  if (!watching) return;
  console.log(prompt);
  await once(process.stdin.resume(), 'data');
  process.stdin.pause();
}

const stock = tool({
  description: 'Count the items in a warehouse',
  inputSchema: z.object({}),
  readOnly: true,
  execute: () => '12 kettles',
});

const counter = scriptedModel(
  ({ messages }) =>
    messages.some(({ role }) => role === 'tool') ? 'There are 12.' : { calls: [{ name: 'stock' }] },
  { delayMs },
);
const subtasks = ['Leeds', 'Porto'].map((city) => ({
  subtask: `Count the kettles in ${city}`,
  summary: city,
}));

const inspector = await startInspector();
const agent = createAgent({
  model: scriptedModel([{ calls: [{ name: 'workers', input: { subtasks } }] }, 'We have 24 kettles.'], {
    delayMs,
  }),
  tools: { workers: spawnWorkers({ model: counter, tools: { stock } }) },
  inspect(event) {
    inspector.inspect(event);
    if (
      event.type === '@xstate.actor' &&
      'id' in event.actorRef &&
      /^(call|worker)\./.test(String(event.actorRef.id))
    ) {
      console.log(`Actor started: ${String(event.actorRef.id)}`);
    }
  },
});

console.log(`Inspector: ${inspector.url}`);
await pause('Open that address, then press Enter to start.');

const outcome = await agent.session().send('How many kettles do we have?').result;
console.log(outcome.status === 'done' ? outcome.text : outcome);

await pause('Press Enter to stop.');
await agent.close();
await inspector.close();
