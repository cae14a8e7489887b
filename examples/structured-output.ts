// A typed answer from an agent that has a typed context, is steered in mid-reply, and runs out of budget.
import { createAgent, tool, type ToolContext } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';

interface Customer {
  name: string;
  orders: Record<string, string>;
}

const lookUp = tool({
  description: "Find one of the customer's orders",
  inputSchema: z.object({ order: z.string() }),
  readOnly: true,
  execute: ({ order }, { context }: ToolContext<Customer>) => context.orders[order] ?? 'No such order',
});

const usage = { inputTokens: 500, outputTokens: 50 };
const model = scriptedModel(
  [
    { calls: [{ name: 'lookUp', input: { order: '81' } }], usage },
    { calls: [{ name: 'lookUp', input: { order: '82' } }], usage },
    { calls: [{ name: 'final_answer', input: { late: '82', priority: 'high' } }], usage },
    { calls: [{ name: 'final_answer', input: { late: ['82'], priority: 'high' } }], usage },
  ],
  { delayMs: 1 },
);

const agent = createAgent({
  model,
  // Built in whichever process runs the session, and never stored.
  context: (sessionId: string): Customer => ({
    name: sessionId,
    orders: { 81: 'Delivered', 82: 'Nine days late' },
  }),
  instructions: ({ context }) => `Triage the tickets of ${context.name}.`,
  tools: { lookUp },
  output: z.object({ late: z.array(z.string()), priority: z.enum(['low', 'high']) }),
  budget: { tokens: 1000 },
});

const session = agent.session('customer-7');
const run = session.send('Is order 81 late?');

let steered: Promise<void> | undefined;
for await (const event of run) {
  if (event.type === 'model_call_start') steered ??= session.steer('Check order 82 as well');
  if (event.type === 'message_delivered') console.log(`Steered: ${event.content}`);
  if (event.type === 'tool_result') console.log(`${event.tool}: ${event.content}`);
}
await steered;

const outcome = await run.result;
if (outcome.status === 'done' && outcome.output) {
  const { late, priority } = outcome.output; // string[], and 'low' | 'high'
  console.log(`Late: ${late.join(', ')}. Priority: ${priority}. Reason for stopping: ${outcome.reason}.`);
}
await agent.close();
