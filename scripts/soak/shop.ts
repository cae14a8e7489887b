// The agent under test. Each user message is an order, which takes three steps of tool calls and one approval.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { type Message, textOf } from '../../src/core/messages.ts';
import { tool, type Tool } from '../../src/core/tool.ts';
import type { AgentOptions } from '../../src/session/options.ts';
import { type ScriptedTurn, scriptedModel } from '../../src/testing/scripted-model.ts';
import type { Ledger } from './ledger.ts';

/** The tools whose effect must never happen twice. */
export const UNSAFE_TOOLS = ['reserve', 'refund'];

/** The tools that each step of an order calls. */
export const STEPS = [['lookup', 'notify'], ['reserve'], ['refund']];

/** How many times an order passes `atPoint` before it waits for its approval. */
export const POINTS_BEFORE_APPROVAL = 9;

/** The name of a session's order, which is also the text of its message. */
export function orderOf(sessionId: string, number: number): string {
  return `${sessionId}#${number}`;
}

/** The orders that have reached a conversation. */
export function ordersIn(messages: readonly Message[]): string[] {
  return messages.flatMap((message) =>
    message.role === 'user' && !message.hint ? [textOf(message.content)] : [],
  );
}

/** Every call in a conversation, with the statuses of its results. */
export function callsIn(messages: readonly Message[]): { tool: string; order: unknown; results: string[] }[] {
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.content : []));
  const results = messages.filter((message) => message.role === 'tool');
  return calls
    .filter((block) => block.type === 'tool_call')
    .map(({ id, name, input }) => ({
      tool: name,
      order: input.order,
      results: results.filter(({ toolCallId }) => toolCallId === id).map(({ status }) => status),
    }));
}

/** It never makes a call twice, so any repeat is the engine's. */
function nextTurn(messages: readonly Message[], ledger: Ledger): ScriptedTurn {
  const [orders, calls] = [ordersIn(messages), callsIn(messages)];
  if (calls.some(({ results }) => results.length !== 1)) {
    ledger.add(orders[0]!.split('#')[0]!, { type: 'invalid_transcript' });
  }

  for (const order of orders) {
    const step = STEPS.find(([first]) => !calls.some((call) => call.tool === first && call.order === order));
    if (step) return { text: 'One moment, please.', calls: step.map((name) => ({ name, input: { order } })) };
  }
  return 'All done.';
}

/** The model and tools. `atPoint` is called in each model call, and just before and after each tool's work. */
export function shop(
  ledger: Ledger,
  workMs: number,
  atPoint = (): void => {},
): Pick<AgentOptions<unknown>, 'model' | 'tools'> {
  const work = (): Promise<void> => sleep(Math.random() * workMs);

  function toolNamed(name: string, traits: Pick<Tool, 'readOnly' | 'idempotent' | 'approval'>): Tool {
    return tool({
      ...traits,
      description: name,
      inputSchema: z.object({ order: z.string() }),
      // It ignores its signal, as a payment that is on its way would.
      async execute({ order }, { sessionId, idempotencyKey }) {
        await work();
        atPoint();
        ledger.add(sessionId, { type: 'effect', tool: name, order, key: idempotencyKey });
        atPoint();
        await work();
        return 'ok';
      },
    });
  }

  const model = scriptedModel(async ({ messages }) => {
    model.requests.length = 0;
    await work();
    atPoint();
    return nextTurn(messages, ledger);
  });

  return {
    model,
    tools: {
      lookup: toolNamed('lookup', { readOnly: true }),
      notify: toolNamed('notify', { idempotent: true, approval: 'never' }),
      reserve: toolNamed('reserve', { approval: 'never' }),
      refund: toolNamed('refund', { approval: 'always' }),
    },
  };
}
