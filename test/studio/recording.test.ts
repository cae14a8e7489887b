import { emptyView, memoryStore, positionOf, reduceEvents } from 'agentchart';
import { expect, test } from 'vitest';
import { forkPointOf, Recording } from '../../src/studio/timeline/recording.ts';
import { supportDesk } from './support-desk.ts';

async function recorded(replies) {
  const session = supportDesk(memoryStore(), []).session();
  for (let reply = 0; reply < replies; reply++) {
    const { pending } = await session.send('refund').result;
    await session.resume({ [pending[0].id]: { type: 'approve' } }).result;
  }

  const events = await session.history();
  const recording = new Recording();
  for (const event of [...events, ...events]) recording.add(event);
  return { session, events, recording };
}

test('has a step for each thing that happened, with the state that it left', async () => {
  const { recording } = await recorded(1);

  expect(recording.steps.map((step) => [step.label, recording.viewAt(step).state])).toEqual([
    ['Message', 'reasoning'],
    ['Model', 'acting'],
    ['Paused', 'asking'],
    ['Resumed', 'acting'],
    ['refund', 'reasoning'],
    ['Model', 'reasoning'],
    ['Reply', 'done'],
  ]);
  expect(recording.steps[1]).toMatchObject({ inputTokens: 120, outputTokens: 30 });
});

test('shows at any step of a long session what a replay up to there shows', async () => {
  const { events, recording } = await recorded(90);
  expect(events.length).toBeGreaterThan(1000);

  for (const step of recording.steps.filter((_, index) => index % 31 === 0).reverse()) {
    const before = events.filter((event) => positionOf(event) <= step.position);
    expect(recording.viewAt(step)).toEqual(reduceEvents(emptyView, before));
  }
});

test('can be forked at every step, keeping only the results that there were', async () => {
  const { session, recording } = await recorded(1);
  const forks = [];
  for (const step of recording.steps) {
    const at = forkPointOf(recording.viewAt(step).messages.at(-1));
    const messages = await (await session.fork({ at })).messages();
    forks.push(messages.at(-1).status ?? messages.at(-1).role);
  }

  expect(forks).toEqual([
    'user',
    'interrupted',
    'interrupted',
    'interrupted',
    'success',
    'assistant',
    'assistant',
  ]);
});
