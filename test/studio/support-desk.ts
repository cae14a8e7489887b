import { createAgent, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { askUser } from 'agentchart/tools';
import { z } from 'zod';

export const HOSTILE = [
  '<img src=x onerror="window.injected = 1"><script>window.injected = 1</script>',
  '[link](javascript:window.injected=1) ![picture](http://localhost:1/pixel.png) **bold**',
].join('\n\n');

const ORDER = { order: '81', cents: 4200 };
const CALLS = {
  refund: { name: 'refund', input: ORDER },
  question: { name: 'ask', input: { question: 'Which colour?', choices: ['Red', 'Blue'] } },
  ship: { name: 'ship', input: ORDER },
  stall: { name: 'stall', input: ORDER },
  hostile: { name: 'refund', input: { order: `${HOSTILE}\u202e`, cents: 1 } },
};

/** The first word of a message picks the call, and the model then repeats the result. `ran` lists the effects. */
export function supportDesk(store, ran) {
  const inputSchema = z.object({ order: z.string(), cents: z.int() });
  const tools = {
    ask: askUser(),
    ship: tool({ description: 'Ships an order', inputSchema, approval: 'never' }),
    refund: tool({
      description: 'Returns money for an order',
      inputSchema,
      preview: ({ cents }) => ({ diff: `@@ -1 +1 @@\n-balance 0\n+balance ${cents}` }),
      execute: (input) => (ran.push(input), `Refunded ${input.cents} for ${input.order}`),
    }),
    stall: tool({
      description: 'Never finishes',
      inputSchema,
      approval: 'never',
      execute(input, { progress }) {
        ran.push(input);
        progress('Calling the bank');
        return new Promise(() => {});
      },
    }),
  };

  const model = scriptedModel(({ messages }) => {
    const last = messages.at(-1);
    const text = textOf(last.content);
    const usage = { inputTokens: 120, outputTokens: 30 };
    if (last.role === 'tool') return { text: `Result (${last.status}): ${text}`, usage };
    if (text === 'hang') return { text: 'Thinking it over', hang: true };

    const call = CALLS[text.split(' ')[0]];
    return call ? { text: 'On it.', calls: [call], usage } : { text: `You said: ${text}`, usage };
  });
  return createAgent({ model, tools, store });
}
