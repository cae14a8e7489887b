// Puts your own tools and rules through random model scripts, answers, interrupts, crashes and restores.
import assert from 'node:assert/strict';
import { tool } from 'agentchart';
import { checkInvariants, scenarios, simulate } from 'agentchart/testing';
import * as fc from 'fast-check';
import { z } from 'zod';

// Tools really run in a simulation, so give it harmless ones.
const refund = tool({
  description: 'Return money for an order',
  inputSchema: z.object({ cents: z.int().positive() }),
  approval: ({ cents }) => cents > 500,
  execute: ({ cents }) => `Refunded ${cents} cents`,
});

const closeAccount = tool({
  description: 'Close the account for good',
  inputSchema: z.object({}),
  execute: () => 'Closed',
});

const options = { tools: { refund, closeAccount }, permissions: { deny: ['closeAccount'] } };
const inputs = {
  refund: fc.record({ cents: fc.integer({ min: -100, max: 1000 }) }),
  closeAccount: fc.constant({}),
};

let refunds = 0;
await fc.assert(
  fc.asyncProperty(scenarios(fc, inputs), async (scenario) => {
    const trace = await simulate(options, scenario);
    checkInvariants(trace);

    // A property of your own: a large refund runs only if a person approved it, or chose "remember".
    for (const { toolCallId } of trace.executions) {
      const call = trace.history.find(
        (event) => event.type === 'tool_call' && event.toolCallId === toolCallId,
      );
      const { cents } = z.object({ input: z.object({ cents: z.int() }) }).parse(call).input;
      const approved = trace.answers.some(
        ({ request, answer }) =>
          answer.type === 'approve' && (request.toolCallId === toolCallId || answer.remember),
      );
      assert(cents <= 500 || approved, `${cents} cents were refunded unasked`);
    }
    refunds += trace.executions.length;
  }),
  { numRuns: 50, seed: 1 },
);

console.log(`Every invariant held in 50 scenarios, with ${refunds} refunds.`);
