import { describe, expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { agentChart, modelCallChart, toolCallChart } from 'agentchart';
import { chartGraph, chartToJson, chartToMermaid } from 'agentchart/inspect';

const door = createMachine({
  id: 'door',
  initial: 'shut',
  on: { 'kick: hard': '.state' },
  states: {
    shut: { tags: 'closed', on: { open: [{ guard: 'free', target: 'wide open' }], knock: {} } },
    locked: {
      tags: 'closed',
      on: {
        open: [{ guard: 'free', target: 'wide open' }],
        key: [{ guard: 'oiled', target: 'shut' }, 'shut'],
        code: 'shut',
      },
    },
    'wide open': {
      description: 'Anyone can pass.',
      initial: 'still',
      invoke: { src: 'draught', onDone: 'shut' },
      states: {
        still: { after: { 500: 'swinging' } },
        swinging: { always: [{ guard: 'slow', target: 'still' }, '#door.locked'] },
      },
    },
    state: { type: 'final' },
  },
});

test('a graph has nested states, and the transitions that change state', () => {
  const { nodes, edges } = chartGraph(door);
  expect(nodes.slice(2, 4)).toMatchObject([
    {
      id: 'wide open',
      parent: null,
      type: 'compound',
      description: 'Anyone can pass.',
      invokes: ['draught'],
    },
    { id: 'wide open.still', key: 'still', parent: 'wide open', initial: true },
  ]);
  expect(edges.filter(({ source }) => source === 'shut' || source === null)).toMatchObject([
    { source: 'shut', target: 'wide open', event: 'open', guard: 'free' },
    { source: null, target: 'state' },
  ]);
});

test('a diagram joins parallel arrows, boxes tagged states and escapes names', () => {
  expect(chartToMermaid(door)).toBe(`stateDiagram-v2
  state closed {
    shut
    locked
  }
  state "wide open" as wide_32_open {
    state "still" as wide_32_open_still
    state "swinging" as wide_32_open_swinging
    [*] --> wide_32_open_still
  }
  state "state" as state_
  state "any state" as any_state
  [*] --> closed: (to shut)
  closed --> wide_32_open: open [free]
  locked --> shut: key, code
  wide_32_open --> closed: done (to shut)
  wide_32_open_still --> wide_32_open_swinging: after 500
  wide_32_open_swinging --> wide_32_open_still: [slow]
  wide_32_open_swinging --> closed: else (to locked)
  any_state --> state_: kick#58; hard
  state_ --> [*]`);
});

describe.each([agentChart, toolCallChart, modelCallChart])('the $id chart', (chart) => {
  test('has every state in its diagram', () => {
    const drawn = Array.from(chartToMermaid(chart).matchAll(/(?:--> |^ {4})(\w+)/gm), ([, name]) => name);
    expect(drawn).toEqual(
      expect.arrayContaining(chartGraph(chart).nodes.map(({ id }) => id.replace('.', '_'))),
    );
  });

  test('is built again from its JSON', () => {
    expect(chartGraph(createMachine(structuredClone(chartToJson(chart))))).toEqual(chartGraph(chart));
  });
});
