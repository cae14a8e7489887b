import { createAgent, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';
import { localStore } from './local-store.ts';

const refund = tool({
  description: 'Return money for an order',
  inputSchema: z.object({ order: z.string(), cents: z.int() }),
  execute: ({ order, cents }) => `Refunded $${(cents / 100).toFixed(2)} for order ${order}.`,
});

// No API key belongs in a browser. For a real model, point its `baseURL` at a server of your own.
const model = scriptedModel(
  ({ messages }) => {
    const last = messages.at(-1);
    if (last?.role === 'tool') {
      return last.status === 'success' ? 'Done. The money is on its way back.' : 'I have not refunded it.';
    }

    const order = /\d+/.exec(textOf(last?.content ?? []))?.[0];
    if (!order) return 'Which order is it? Give me its number.';
    return {
      text: `I am sorry about order ${order}. I can refund it in full, if you approve.`,
      calls: [{ name: 'refund', input: { order, cents: 4200 } }],
    };
  },
  { delayMs: 40 },
);

/** Made once, outside React. The lease is short because a page that reloads mid-reply waits for it to run out. */
export const agent = createAgent({ model, tools: { refund }, store: localStore(), leaseMs: 3000 });
