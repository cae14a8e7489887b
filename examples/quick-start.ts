// An agent with two tools: one that only reads, and one that asks first.
import { createAgent, type Run, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';

const lookUp = tool({
  description: 'Find an order',
  inputSchema: z.object({ order: z.string() }),
  readOnly: true,
  execute: ({ order }) => ({ order, item: 'teapot', cents: 2400 }),
});

const refund = tool({
  description: 'Return money for an order',
  inputSchema: z.object({ order: z.string(), cents: z.int() }),
  execute: ({ cents }) => `Refunded ${cents} cents`,
});

const agent = createAgent({
  // For a real model: anthropic('claude-sonnet-5-6'), from 'agentchart/anthropic'.
  model: scriptedModel([
    { calls: [{ name: 'lookUp', input: { order: '81' } }] },
    { calls: [{ name: 'refund', input: { order: '81', cents: 2400 } }] },
    'Sorry about the teapot. Your $24 is on its way back.',
  ]),
  instructions: 'Resolve billing tickets.',
  tools: { lookUp, refund },
});

async function show(run: Run): Promise<void> {
  for await (const event of run) {
    if (event.type === 'token') process.stdout.write(event.content);
    if (event.type === 'tool_result') console.log(`${event.tool}: ${event.content}`);
    if (event.type === 'approval_required') console.log(`May I run ${event.command}?`);
  }
  console.log(`\n[${(await run.result).status}]`);
}

const session = agent.session();
await show(session.send('Order 81 arrived broken'));
await show(session.answer('yes'));
await agent.close();
