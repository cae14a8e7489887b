// One process asks for approval and exits. Another finds the request in SQLite and approves it.
import { createAgent, tool } from 'agentchart';
import { sqliteStore } from 'agentchart/sqlite';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';
import { inTwoProcesses } from './support/two-processes.ts';

const { first, folder } = inTwoProcesses();

const refund = tool({
  description: 'Return money for an order',
  inputSchema: z.object({ order: z.string() }),
  execute: ({ order }) => console.log(`Refunding order ${order}`),
});
const model = scriptedModel([first ? { calls: [{ name: 'refund', input: { order: '81' } }] } : 'Refunded.']);
const agent = createAgent({ model, tools: { refund }, store: sqliteStore(`${folder}/agent.db`) });
const session = agent.session('ticket-81');

if (first) {
  const outcome = await session.send('Order 81 arrived broken').result;
  console.log(`The session is ${outcome.status}`);
} else {
  for (const { id, kind, command } of await session.pending()) {
    if (kind !== 'approval') continue; // To approve an `uncertain` call is to run it again.
    console.log(`Approving ${command}`);
    const outcome = await session.resume({ [id]: { type: 'approve' } }).result;
    console.log(`The session is ${outcome.status}`);
  }
}
