// Checked by `npm run typecheck`. Nothing here runs.
/* oxlint-disable vitest/expect-expect -- The compiler makes the assertions. */
import {
  type Agent,
  type AgentEvent,
  createAgent,
  type DoneReason,
  type ErrorCode,
  type EventOf,
  type Middleware,
  type Model,
  type Outcome,
  type PendingRequest,
  type Session,
  tool,
  type ToolContext,
  type Usage,
} from 'agentchart';
import { spawnWorkers } from 'agentchart/tools';
import { expectTypeOf, test } from 'vitest';
import { createActor, type OutputFrom } from 'xstate';
import { z } from 'zod';

declare const model: Model;
declare const session: Session;
declare const outcome: Outcome<{ total: number }>;
declare const event: AgentEvent;

interface User {
  userId: string;
}

const whoAmI = tool({
  description: 'Name the user',
  inputSchema: z.object({}),
  execute: (_input, { context }: ToolContext<User>) => context.userId,
});

test("a tool's input is what its schema yields", () => {
  interface Input {
    order: string;
    count: number;
    length: number;
  }
  tool({
    description: 'Order',
    inputSchema: z.object({
      order: z.string(),
      count: z.int().default(1),
      length: z.string().transform((text) => text.length),
    }),
    approval(input) {
      expectTypeOf(input).toEqualTypeOf<Input>();
      return input.count > 1;
    },
    execute(input) {
      expectTypeOf(input).toEqualTypeOf<Input>();
    },
  });
});

test('a raw JSON Schema yields an object of unknowns', () => {
  tool({
    description: 'Order',
    inputSchema: { type: 'object', properties: { order: { type: 'string' } } },
    execute(input) {
      expectTypeOf(input).toEqualTypeOf<Record<string, unknown>>();
    },
  });
});

test('misspelt options and fields are errors', () => {
  const inputSchema = z.object({ order: z.string() });
  // @ts-expect-error The input has no such field.
  tool({ description: 'Order', inputSchema, execute: ({ ordre }) => ordre });
  // @ts-expect-error The option is `readOnly`.
  tool({ description: 'Order', inputSchema, readonly: true });
  // @ts-expect-error The option is `maxIterations`.
  createAgent({ model, maxIteration: 3 });
});

test("the context function's result reaches instructions, middleware and tools", () => {
  createAgent({
    model,
    context: async (userId: string) => ({ userId }),
    instructions({ context }) {
      expectTypeOf(context).toEqualTypeOf<User>();
      return context.userId;
    },
    middleware: [
      {
        tool(call, next, { context }) {
          expectTypeOf(context).toEqualTypeOf<User>();
          return next(call);
        },
      },
    ],
    tools: { whoAmI, workers: spawnWorkers({ tools: { whoAmI } }) },
  });
});

test('what needs a context is refused by an agent that builds none, or another', () => {
  const audit: Middleware<User> = { instructions: (text, { context }) => text + context.userId };
  // @ts-expect-error There is no context.
  createAgent({ model, tools: { whoAmI } });
  // @ts-expect-error The context has no `userId`.
  createAgent({ model, context: () => ({ tenant: 1 }), tools: { whoAmI } });
  // @ts-expect-error There is no context.
  createAgent({ model, middleware: [audit] });
});

test("an agent's output is what its schema yields, in restored and forked sessions too", async () => {
  const agent = createAgent({ model, output: z.object({ total: z.number().default(0) }) });
  type Expected = Outcome<{ total: number }>;

  expectTypeOf(await agent.session().send('Add').result).toEqualTypeOf<Expected>();
  expectTypeOf(await (await agent.restore({})).resume().result).toEqualTypeOf<Expected>();
  expectTypeOf(await (await agent.session().fork()).answer('yes').result).toEqualTypeOf<Expected>();
});

test('an agent without a schema has no output', async () => {
  expectTypeOf(await createAgent({ model }).session().send('Hi').result).toEqualTypeOf<Outcome<undefined>>();
});

test('a task finishes with an outcome', () => {
  const { task } = createAgent({ model, output: z.object({ total: z.number() }) });
  expectTypeOf<OutputFrom<typeof task>>().toEqualTypeOf<Outcome<{ total: number }>>();
});

test('output has the type that comes back from JSON', async () => {
  const agent = createAgent({ model, output: z.object({ due: z.array(z.coerce.date()), any: z.unknown() }) });
  expectTypeOf(await agent.session().send('When?').result).toEqualTypeOf<
    Outcome<{ due: string[]; any: unknown }>
  >();
});

test('every agent is an Agent, and one without a context is a specialist for any other', () => {
  const plain = createAgent({ model, output: z.string() });
  const personal = createAgent({
    model,
    context: (userId: string) => ({ userId }),
    tools: { whoAmI, plain: plain.asTool({ description: 'Plain' }) },
  });
  expectTypeOf([plain, personal]).toExtend<Agent[]>();
  // @ts-expect-error The specialist needs a context.
  createAgent({ model, tools: { personal: personal.asTool({ description: 'Personal' }) } });
});

test('an actor is restored without an input', () => {
  const { machine } = createAgent({ model });
  createActor(machine, { snapshot: createActor(machine).getPersistedSnapshot() });
});

test('an outcome narrows on its status', () => {
  expectTypeOf(outcome.usage).toEqualTypeOf<Usage>();
  expectTypeOf(outcome).not.toHaveProperty('text');

  if (outcome.status === 'done') {
    expectTypeOf(outcome.output).toEqualTypeOf<{ total: number } | undefined>();
    expectTypeOf(outcome.reason).toEqualTypeOf<DoneReason>();
    expectTypeOf(outcome).not.toHaveProperty('pending');
  } else if (outcome.status === 'failed') {
    expectTypeOf(outcome.error.code).toEqualTypeOf<ErrorCode>();
  } else if (outcome.status === 'interrupted') {
    expectTypeOf(outcome.text).toBeString();
  } else {
    expectTypeOf(outcome.status).toEqualTypeOf<'asking' | 'submitted'>();
    expectTypeOf(outcome.pending).toEqualTypeOf<PendingRequest[]>();
  }
});

test('an event narrows on its type', () => {
  if (event.type === 'tool_result') expectTypeOf(event).toEqualTypeOf<EventOf<'tool_result'>>();
  if (event.type === 'worker_done') expectTypeOf(event.workerIdx).toBeNumber();
  if (event.type === 'usage') expectTypeOf(event.inputTokens).toEqualTypeOf<number | null>();
  expectTypeOf(event).not.toHaveProperty('content');
});

test('an answer has the fields of its type', () => {
  session.resume({ a: { type: 'approve', remember: true }, b: { type: 'result', output: 1 } });
  // @ts-expect-error An answer to a question needs its text.
  session.resume({ a: { type: 'answer' } });
  // @ts-expect-error A denial cannot be remembered.
  session.resume({ a: { type: 'deny', remember: true } });
});
