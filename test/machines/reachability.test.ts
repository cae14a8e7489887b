import { agentChart, modelCallChart, toolCallChart } from 'agentchart';
import { describe, expect, it } from 'vitest';
import { assign, getInitialMicrosteps, getMicrosteps } from 'xstate';
import { getShortestPaths, getStateNodes } from 'xstate/graph';
import { NO_CREW, NO_PROGRESS } from '../../machines/progress.ts';

/** The states that a traversal rests in or passes through. `news` is tried on every event that a state takes. */
function unreached(chart, input, news) {
  const eventsFrom = (snapshot) =>
    [...new Set(snapshot._nodes.flatMap((node) => node.ownEvents))].flatMap((type) =>
      news.map((each) => ({ type, ...each })),
    );
  const serializeState = ({ value, context }) =>
    JSON.stringify([value, context.waiting, context.workers, context.actors, context.attempt]);

  const steps = getInitialMicrosteps(chart, input);
  for (const { state } of getShortestPaths(chart, { input, events: eventsFrom, serializeState })) {
    for (const event of eventsFrom(state)) steps.push(...getMicrosteps(chart, state, event));
  }
  const reached = new Set(steps.flatMap(([snapshot]) => snapshot._nodes.map(({ id }) => id)));
  return getStateNodes(chart)
    .map(({ id }) => id)
    .filter((id) => !reached.has(id));
}

const address = { journal: 'journal', thread: 'root' };

describe('xstate/graph reaches every state of', () => {
  it('the agent chart', () => {
    const open = { reply: 'open' };
    const facts = [
      { called: true },
      { reply: 'due' },
      open,
      { ...open, interrupting: true },
      { ...open, concluded: true },
      { ...open, compactionDue: true },
      { ...open, calls: { ...NO_CREW, finished: false, busy: true } },
      { ...open, calls: { ...NO_CREW, finished: false, waiting: 'asking' } },
      ...['idle', 'asking', 'submitted', 'done', 'interrupted', 'failed'].map((rest) => ({ rest })),
    ];
    const chart = agentChart.provide({
      actions: {
        review: assign({ progress: ({ event }) => ({ ...NO_PROGRESS, ...event.facts }) }),
        emitEvent() {},
      },
      guards: { oneReply: () => true },
    });
    const news = facts.map((each) => ({ facts: each, output: { error: null } }));
    expect(unreached(chart, { worker: address }, news)).toEqual([]);
    expect(unreached(chart, { worker: address }, news.slice(0, 3))).toContain('agent.acting');
  });

  it('the tool-call chart', () => {
    const chart = toolCallChart.provide({
      actions: {
        reviewWorkers: assign({ workers: ({ event }) => ({ ...NO_CREW, finished: event.finished }) }),
        tellAgent() {},
      },
    });
    const verdicts = ['outdated', 'finished', 'asking', 'submitted', 'delegate', 'run'];
    const news = verdicts.map((output) => ({ output, finished: output === 'finished' }));
    expect(unreached(chart, { ...address, index: 0 }, news)).toEqual([]);
  });

  it('the model-call chart', () => {
    const failure = { error: {}, attempts: 2, models: 2, retryAt: null, blamesModel: false };
    const news = [null, failure, { ...failure, retryAt: 1 }, { ...failure, blamesModel: true }].map(
      (each) => ({ output: { failure: each } }),
    );
    expect(unreached(modelCallChart, { ...address, purpose: 'reply', retry: null }, news)).toEqual([]);
  });
});
