// Middleware that screens what comes in, what the model may do, and what goes out.
import { createAgent, type Middleware, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';

const refundInput = z.object({ order: z.string(), cents: z.int() });

const maskCards = (text: string): string => text.replace(/(\d{4} ){3}(?=\d{4})/g, '**** ');

const guardrail: Middleware = {
  // All that a person writes passes here, before it is stored.
  message: (blocks) =>
    blocks.map((block) => (block.type === 'text' ? { ...block, text: maskCards(block.text) } : block)),

  // Returning without `next` answers in the model's place.
  reply(input, next) {
    if (!/password/i.test(textOf(input.message ?? []))) return next(input);
    return { status: 'done', reason: 'refusal', text: 'Please never send a password.' };
  },

  permission(call, next) {
    const tooMuch = call.name === 'refund' && refundInput.parse(call.input).cents > 10_000;
    return tooMuch ? { behavior: 'deny', reason: 'Refunds over $100 go to a manager.' } : next(call);
  },

  // `silent` holds back the stream, so nobody sees a token before it is masked.
  async modelCall(call, next) {
    const response = await next({ ...call, silent: true });
    const content = response.content.map((block) =>
      block.type === 'text' ? { ...block, text: maskCards(block.text) } : block,
    );
    return { ...response, content };
  },
};

const model = scriptedModel([
  { calls: [{ name: 'refund', input: { order: '81', cents: 90_000 } }] },
  'A manager will refund card 4242 4242 4242 4242.',
]);
const refund = tool({ description: 'Return money', inputSchema: refundInput, execute: () => 'Refunded' });
const agent = createAgent({ model, tools: { refund }, middleware: [guardrail] });
const session = agent.session();

for (const message of ['My password is teapot', 'Refund order 81']) {
  console.log(`> ${message}`);
  for await (const event of session.send(message)) {
    if (event.type === 'tool_result') console.log(`${event.tool}: ${event.content}`);
    if (event.type === 'response') console.log(event.content);
  }
  console.log(`[${model.requests.length} model calls so far]\n`);
}
await agent.close();
