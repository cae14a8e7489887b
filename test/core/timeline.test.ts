import { createAgent, emptyView, ModelError, reduceEvents, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { askUser, spawnWorkers } from 'agentchart/tools';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';

const inputSchema = z.object({ cents: z.int().optional() });
const tools = {
  look: tool({
    description: 'Looks',
    inputSchema,
    readOnly: true,
    execute(_input, { progress }) {
      progress('one ');
      progress('two');
      return 'seen';
    },
  }),
  refund: tool({ description: 'Refunds', inputSchema, execute: ({ cents }) => `refunded ${cents}` }),
  ship: tool({ description: 'Ships', inputSchema, approval: 'never' }),
  ask: askUser(),
};

function frozen(value) {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

/** A session whose runs are folded an event at a time, into frozen views, and checked against a replay. */
function watched(script, options = {}) {
  const session = createAgent({ model: scriptedModel(script), tools, ...options }).session();
  const views = [emptyView];

  async function watch(run, each = () => {}) {
    for await (const event of run) {
      views.push(frozen(reduceEvents(views.at(-1), frozen(structuredClone(event)))));
      each(event);
    }
    const { messages, pending, queued, usage, state } = views.at(-1);
    const replayed = reduceEvents(emptyView, await session.history());
    expect(replayed.messages).toEqual(messages);
    expect(replayed).toMatchObject({ pending, queued, usage, state });
    return views.at(-1);
  }
  return { session, views, watch };
}

test('streams into a draft, leaves the messages alone meanwhile, and ends with the whole response', async () => {
  const usage = { inputTokens: 10, outputTokens: 4 };
  const { session, views, watch } = watched([{ reasoning: 'Let me see', text: 'Hello there you', usage }]);
  const view = await watch(session.send('Hi'));

  const streaming = views.filter(({ draft }) => draft?.text);
  expect(streaming.map(({ draft }) => draft.text)).toEqual(['Hello ', 'Hello there ', 'Hello there you']);
  expect(new Set(streaming.map(({ messages }) => messages)).size).toBe(1);
  expect(view).toMatchObject({ draft: undefined, state: 'done', usage });
  expect(view.messages).toMatchObject([
    { role: 'user', text: 'Hi' },
    { role: 'assistant', text: 'Hello there you', reasoning: 'Let me see', usage },
  ]);
});

test('follows calls through progress, requests and results, and shows an edited input', async () => {
  const calls = [{ name: 'look' }, { name: 'refund', input: { cents: 900 } }];
  const { session, views, watch } = watched([{ calls }, 'Done']);

  const paused = await watch(session.send('Go'));
  expect(views.map(({ messages }) => messages[1]?.calls[0])).toContainEqual(
    expect.objectContaining({ state: 'running', progress: 'one two' }),
  );
  expect(paused.messages[1].calls).toMatchObject([{ state: 'success', result: 'seen' }, { state: 'asking' }]);
  expect(paused.pending).toEqual(await session.pending());

  const view = await watch(
    session.resume({ [paused.pending[0].id]: { type: 'approve', input: { cents: 5 } } }),
  );
  expect(view.messages[1].calls[1]).toMatchObject({ input: { cents: 5 }, result: 'refunded 5' });
  expect(view.pending).toEqual([]);
});

test('discards the partial text on a retry', async () => {
  const error = new ModelError('model_unavailable', 'Overloaded', { retryAfterMs: 1 });
  const { session, views, watch } = watched([{ text: 'Wrong start', error }, 'Right']);
  const view = await watch(session.send('Hi'));

  expect(views.find(({ retry }) => retry)).toMatchObject({ draft: undefined, retry: { attempt: 2 } });
  expect(views.findLast(({ draft }) => draft).draft.text).toBe('Right');
  expect(view.messages.map(({ text }) => text)).toEqual(['Hi', 'Right']);
});

test('holds a message as queued until the model gets it', async () => {
  const { session, views, watch } = watched([{ calls: [{ name: 'refund' }] }, 'Fine']);
  await watch(session.send('Go'));
  const view = await watch(session.send('No, wait'));

  expect(views.flatMap(({ queued }) => queued)[0]).toMatchObject({ text: 'No, wait', steering: true });
  expect(view.queued).toEqual([]);
  expect(view.messages).toMatchObject([{}, { calls: [{ state: 'denied' }] }, { text: 'No, wait' }, {}]);
});

test('says why a reply ended early', async () => {
  const error = new ModelError('model_rejected', 'Bad request');
  const { session, watch } = watched([
    { text: 'Cut', finish: 'length' },
    { error },
    { text: 'So', hang: true },
  ]);
  await watch(session.send('One'));
  expect((await watch(session.send('Two'))).error).toEqual({
    code: 'model_rejected',
    message: 'Bad request',
  });
  const view = await watch(session.send('Three'), ({ type }) => type === 'token' && void session.interrupt());

  const notices = view.messages.filter(({ role }) => role === 'notice');
  expect(notices.map(({ kind }) => kind)).toEqual(['length', 'error', 'interrupted']);
  expect(view.messages.at(-2).text).toBe('So');
});

test('shows workers under their call, which asks when one of them does', async () => {
  const model = scriptedModel(({ messages }) =>
    messages.length > 1 ? 'Did it' : { calls: [{ name: messages[0].content[0].text }] },
  );
  const subtasks = [
    { subtask: 'look', summary: 'Looker' },
    { subtask: 'refund', summary: 'Payer' },
  ];
  const { session, watch } = watched([{ calls: [{ name: 'crew', input: { subtasks } }] }, 'Done'], {
    tools: { crew: spawnWorkers({ model, tools }) },
  });

  const paused = await watch(session.send('Go'));
  expect(paused.messages[1].calls[0]).toMatchObject({
    state: 'asking',
    workers: [
      { summary: 'Looker', state: 'success', calls: 1, activity: 'look' },
      { summary: 'Payer', state: 'running', calls: 1, activity: 'refund' },
    ],
  });
  const view = await watch(session.resume({ [paused.pending[0].id]: { type: 'approve' } }));
  expect(view.messages[1].calls[0].workers.map(({ state }) => state)).toEqual(['success', 'success']);
});

test('replaces everything with what was restored', async () => {
  const { session, watch } = watched([{ text: 'On it', calls: [{ name: 'look' }, { name: 'refund' }] }]);
  const before = await watch(session.send('Go'));
  const fork = await session.fork();

  const view = reduceEvents({ ...before, seq: -1 }, await fork.history());
  expect(view.messages).toMatchObject([
    { text: 'Go' },
    { text: 'On it', calls: [{ state: 'success', result: 'seen' }, { state: 'asking' }] },
  ]);
  expect(view).toMatchObject({ state: 'asking', pending: await fork.pending() });
});

test('ignores events that it has seen', async () => {
  const { session, watch } = watched([{ text: 'Hello', usage: { inputTokens: 3 } }]);
  const view = await watch(session.send('Hi'));
  expect(reduceEvents(view, await session.history())).toEqual(view);
});

test('gives the same live as replayed, whatever is called and answered', async () => {
  const call = fc.constantFrom('look', 'refund', 'ship', 'ask', 'unknown');
  const steps = fc.array(fc.array(call, { minLength: 1, maxLength: 4 }), { maxLength: 3 });
  const consent = {
    approval: { type: 'approve' },
    question: { type: 'answer', text: 'Blue' },
    external: { type: 'result', output: 'sent' },
  };

  const property = fc.asyncProperty(steps, fc.infiniteStream(fc.boolean()), async (script, agrees) => {
    const turns = script.map((names) => ({
      calls: names.map((name) => ({ name, input: { question: 'Which?' } })),
    }));
    const { session, watch } = watched([...turns, 'Done']);

    let view = await watch(session.send('Go'));
    while (view.pending.length > 0) {
      const { id, kind } = view.pending.at(-1);
      view = await watch(session.resume({ [id]: agrees.next().value ? consent[kind] : { type: 'deny' } }));
    }
    const results = (await session.messages()).filter(({ role }) => role === 'tool');
    const shown = view.messages.flatMap(({ calls = [] }) => calls);
    expect(shown.map(({ state }) => state)).toEqual(results.map(({ status }) => status));
  });
  await fc.assert(property, { seed: 7, numRuns: 40 });
});
