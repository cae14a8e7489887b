import { inspect as print } from 'node:util';
import { createInspector } from '@statelyai/inspect';
import { expect, test, vi } from 'vitest';
import { createActor, createMachine, toPromise, waitFor } from 'xstate';
import { viewOf } from 'agentchart';
import { redacted } from 'agentchart/inspect';
import { SECRET, secretive } from './secrets.ts';

/** Collects what Stately's library would send. */
function stately(wrap = redacted) {
  const sent = [];
  const { inspect } = createInspector({ send: (event) => sent.push(event) });
  // The library converts each event on a timer, and timers fire in order.
  const settled = () => new Promise((resolve) => setTimeout(() => resolve(sent), 1));
  return { inspect: wrap(inspect), settled };
}

async function converse(inspect) {
  const actor = createActor(secretive().machine, {
    inspect,
    input: { message: `delegate ${SECRET}` },
  }).start();
  await waitFor(actor, (snapshot) => snapshot.matches('done'));
  actor.send({ type: 'send', message: `pay ${SECRET}` });
  const [{ id }] = viewOf(await waitFor(actor, (snapshot) => snapshot.matches('asking'))).pending;
  actor.send({ type: 'resume', answers: { [id]: { type: 'approve', input: { note: SECRET } } } });
  await waitFor(actor, (snapshot) => snapshot.matches('done'));
  actor.send({ type: 'send', message: `fail ${SECRET}` });
  await waitFor(actor, (snapshot) => snapshot.matches('failed'));
  actor.stop();
}

test('an embedded actor shows its messages to a bare inspector', async () => {
  const { inspect, settled } = stately((bare) => bare);
  await converse(inspect);
  expect(JSON.stringify((await settled()).map(({ event }) => event))).toContain(SECRET);
});

test('a wrapped inspector gets states and error codes, and no content', async () => {
  const { inspect, settled } = stately();
  await converse(inspect);
  const sent = await settled();

  expect(JSON.stringify(sent)).not.toContain(SECRET);
  expect(sent.map(({ event }) => event?.type)).not.toContain('announce');
  expect(sent.map(({ snapshot }) => snapshot?.value)).toEqual(
    expect.arrayContaining([
      'reasoning',
      'delegating',
      'asking',
      { running: 'working' },
      'backingOff',
      'failed',
    ]),
  );
  expect(sent.map(({ snapshot }) => snapshot?.context?.failure?.error)).toContainEqual({
    code: 'stream_failed',
  });
});

test("no content can be reached from what a wrapped inspector gets, under a user's own machine too", async () => {
  const seen = [];
  const parent = createMachine({
    context: ({ input }) => ({ thread: input, progress: input }),
    initial: 'working',
    states: {
      working: {
        invoke: {
          src: secretive().task,
          input: ({ context }) => ({ message: context.thread }),
          onDone: 'over',
        },
      },
      over: { type: 'final' },
    },
    output: ({ context }) => ({ status: context.thread }),
  });
  await toPromise(
    createActor(parent, { input: SECRET, inspect: redacted((news) => seen.push(news)) }).start(),
  );

  // A chart is code, which the parent's holds the agent in.
  for (const { actorRef } of seen) actorRef.logic = undefined;
  const reachable = seen.map((news) => [news, news.actorRef.getSnapshot()]);
  expect(print(reachable, { depth: null, maxArrayLength: null, showHidden: true })).not.toContain(SECRET);
  expect(seen.map(({ snapshot }) => snapshot?.output)).toContainEqual(
    expect.objectContaining({ reason: 'completed' }),
  );
});

test('a reply costs an inspector the same after a long conversation as after a short one', async () => {
  async function bytesAfter(notes) {
    const { inspect, settled } = stately();
    const watch = vi.fn();
    const session = secretive({ inspect: watch, compaction: { threshold: 0.99 } }).session('s');
    for (let note = 0; note < notes; note++) await session.observe('word '.repeat(400));
    await session.send('look').result;

    watch.mockImplementation(inspect);
    await session.send('look').result;
    return JSON.stringify(await settled()).length;
  }
  expect((await bytesAfter(200)) / (await bytesAfter(1))).toBeCloseTo(1, 1);
});
