// The model starts with one meta tool, and switches on the group that it needs.
import { createAgent, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { toolGroups } from 'agentchart/tools';
import { z } from 'zod';

const inputSchema = z.object({ order: z.string() });

const track = tool({
  description: 'Find where a parcel is',
  inputSchema,
  readOnly: true,
  execute: ({ order }) => `Order ${order} arrives on Tuesday`,
});

const refund = tool({
  description: 'Return the money for an order',
  inputSchema,
  execute: ({ order }) => `Order ${order} was refunded`,
});

const model = scriptedModel([
  { calls: [{ name: 'track', input: { order: '81' } }] },
  { calls: [{ name: 'reset_tools', input: { shipping: true } }] },
  { calls: [{ name: 'track', input: { order: '81' } }] },
  'Your parcel arrives on Tuesday.',
]);

const agent = createAgent({
  model,
  toolsets: [
    toolGroups({
      shipping: {
        description: 'Parcels on their way',
        instructions: 'Give days, not dates.',
        tools: { track },
      },
      billing: { description: 'Invoices and refunds', tools: { refund } },
    }),
  ],
});

for await (const event of agent.session().send('Where is order 81?')) {
  if (event.type === 'tool_result') console.log(`${event.tool} (${event.status}): ${event.content}\n`);
  if (event.type === 'response') console.log(`${event.content}\n`);
}

for (const [step, { tools }] of model.requests.entries()) {
  console.log(`Step ${step + 1} was sent: ${tools.map(({ name }) => name).join(', ')}`);
}
await agent.close();
