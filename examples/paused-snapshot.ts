// A paused approval without a database: one process saves a JSON snapshot, and another restores it.
// Without a shared durable store each restored copy is independent: two could each approve the refund.
import { readFile, writeFile } from 'node:fs/promises';
import { createAgent, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';
import { inTwoProcesses } from './support/two-processes.ts';

const { first, folder } = inTwoProcesses();
const file = `${folder}/snapshot.json`;

const refund = tool({
  description: 'Return money for an order',
  inputSchema: z.object({ order: z.string() }),
  execute: ({ order }) => console.log(`Refunding order ${order}`),
});
const model = scriptedModel([first ? { calls: [{ name: 'refund', input: { order: '81' } }] } : 'Refunded.']);
const agent = createAgent({ model, tools: { refund } });

if (first) {
  const session = agent.session();
  const outcome = await session.send('Order 81 arrived broken').result;
  await writeFile(file, JSON.stringify(await session.snapshot()));
  console.log(`Saved a session that is ${outcome.status}`);
} else {
  const session = await agent.restore(JSON.parse(await readFile(file, 'utf8')));
  const outcome = await session.answer('yes').result;
  console.log(`The restored session is ${outcome.status}`);
}
