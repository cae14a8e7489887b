import { createAgent, memoryStore, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';

export { deferred } from '../../src/core/awaitable.ts';

/** An agent on a script, with a session. */
export function setup(script, { modelOptions, ...options }: Record<string, unknown> = {}) {
  const model = scriptedModel(script, modelOptions);
  const agent = createAgent({ model, retry: { baseDelayMs: 0 }, ...options });
  return { model, agent, session: agent.session('s') };
}

/** A response that calls tools: `calls('a', ['b', { n: 1 }])`. */
export function calls(...list) {
  return {
    calls: list.map((call) => (Array.isArray(call) ? { name: call[0], input: call[1] } : { name: call })),
  };
}

/** A script that survives restarts: the turn is chosen by how many responses came before. */
export function byStep(...turns) {
  return ({ messages }) => turns[messages.filter(({ role }) => role === 'assistant').length] ?? 'Done.';
}

/** A tool that keeps the input and context of each run in `runs`. */
export function spy(traits = {}, body = (_input, _context): unknown => 'ok') {
  const runs = [];
  const definition = tool({
    description: 'A tool',
    inputSchema: z.object({ n: z.int().optional() }),
    execute(input, context) {
      runs.push({ input, context });
      return body(input, context);
    },
    ...traits,
  });
  return Object.defineProperty(definition, 'runs', { value: runs });
}

/** A tool with no `execute`. */
export function external(traits = {}) {
  return tool({ description: 'Elsewhere', inputSchema: z.object({}), approval: 'never', ...traits });
}

export const never = () => new Promise(() => {});

export const untilAborted = (_input, { signal }) =>
  new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

/** Reads a run to its end. `onEvent` may act on the way. */
export async function read(run, onEvent = (_event): unknown => undefined) {
  const events = [];
  for await (const event of run) {
    events.push(event);
    await onEvent(event);
  }
  return { events, outcome: await run.result, of: (type) => events.filter((event) => event.type === type) };
}

/** Approves the given requests. */
export function approve(...requests) {
  return Object.fromEntries(requests.map(({ id }) => [id, { type: 'approve' }]));
}

/** The tool results of a transcript, as `[status, text]`. */
export function results(messages) {
  return messages
    .filter(({ role }) => role === 'tool')
    .map(({ status, content }) => [status, textOf(content)]);
}

export const lastText = (request) => textOf(request.messages.at(-1).content);

export const json = (value) => JSON.parse(JSON.stringify(value));

/** A store whose appends go through `around(write, proceed)`. */
export function intercepted(around, store = memoryStore()) {
  return { ...store, append: (id, write) => around(write, () => store.append(id, write)) };
}

export const holds = (write, type) => write.records.some((record) => record.type === type);

/** Leaves the session as a process that died while `tools` ran would, and returns the store. */
export async function crashedWhileRunning(script, tools, options = {}) {
  const store = memoryStore();
  const { agent, session } = setup(script, { store, tools, ...options });
  await read(session.send('Go'), async (event) => {
    if (event.type === 'state' && event.state === 'running') await agent.close();
  });
  return store;
}
