// An agent behind HTTP. The client is cut off, comes back with its last event id, and approves twice.
import { createAgent, type AgentEvent, tool } from 'agentchart';
import { serve } from 'agentchart/server';
import { scriptedModel } from 'agentchart/testing';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { z } from 'zod';

const refund = tool({
  description: 'Return the money for an order',
  inputSchema: z.object({ order: z.string() }),
  execute({ order }) {
    console.log(`  (refunding order ${order})`);
    return 'refunded';
  },
});

const model = scriptedModel([
  { calls: [{ name: 'refund', input: { order: '81' } }] },
  'Order 81 is refunded.',
]);
const agent = createAgent({ model, tools: { refund } });
const server = await serve(agent);

const session = `${server.url}/api/sessions/ticket-81`;
const authorization = `Bearer ${server.token}`;
let lastId = '0';

async function post(path: string, body: unknown, key: string) {
  const headers = { authorization, 'content-type': 'application/json', 'idempotency-key': key };
  const { status } = await fetch(session + path, { method: 'POST', headers, body: JSON.stringify(body) });
  console.log(`POST ${path} with the key "${key}": ${status}`);
}

/** Prints durable events up to the next pause or end, then disconnects. */
async function follow() {
  console.log(`Following from ${lastId}`);
  const { body } = await fetch(`${session}/events`, { headers: { authorization, 'last-event-id': lastId } });
  const frames = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());

  for await (const { id, data } of frames ?? []) {
    if (!id) continue;
    lastId = id;
    const event: AgentEvent = JSON.parse(data);
    console.log(`  ${id} ${event.type}`, 'content' in event ? event.content : '');
    if (event.type === 'paused' || event.type === 'reply_end') return event.outcome;
  }
  throw new Error('The stream ended early');
}

console.log(`Without the token: ${(await fetch(session)).status}`);
await post('/messages', { message: 'Order 81 arrived broken' }, 'first');

const outcome = await follow();
if (outcome.status === 'asking') {
  const approvals = outcome.pending.filter(({ kind }) => kind === 'approval');
  const answers = Object.fromEntries(approvals.map(({ id }) => [id, { type: 'approve' }]));
  await post('/answers', { answers }, 'approval');
  await post('/answers', { answers }, 'approval'); // A retry, which does nothing more.
  await post('/answers', { answers }, 'someone-else'); // Too late.
  await follow();
}

await server.close();
await agent.close();
