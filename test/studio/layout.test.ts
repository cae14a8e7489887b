import { agentChart, modelCallChart, toolCallChart } from 'agentchart';
import { expect, test } from 'vitest';
import { chartGraph } from '../../src/inspect/graph.ts';
import { activeStates } from '../../src/studio/chart/active-states.ts';
import { layOut } from '../../src/studio/chart/layout.ts';

function overlap(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

test.each([agentChart, toolCallChart, modelCallChart])(
  'draws all of the $id chart, with no state on another',
  async (chart) => {
    const { nodes, edges } = chartGraph(chart);
    const { states, frames, lines } = await layOut(chart);

    expect([...states, ...frames].map(({ id }) => id)).toEqual(
      expect.arrayContaining(nodes.map(({ id }) => id)),
    );
    expect(states.filter((a) => states.some((b) => a !== b && overlap(a, b)))).toEqual([]);

    const anchorOf = (id) => states.find((state) => state.id === id)?.anchor ?? id;
    const drawn = lines.flatMap(({ from, to, bothWays }) => [
      `${from} ${to}`,
      ...(bothWays ? [`${to} ${from}`] : []),
    ]);
    const wanted = edges
      .filter(({ source, target }) => source !== null && anchorOf(source) !== anchorOf(target))
      .map(({ source, target }) => `${anchorOf(source)} ${anchorOf(target)}`);
    expect(new Set(drawn)).toEqual(new Set(wanted));
  },
);

test('lights only states that the machines have', () => {
  const calls = [
    ...['open', 'running', 'asking', 'submitted'].map((state) => ({ state, workers: [] })),
    { state: 'running', workers: [{}] },
    { state: 'denied', result: 'No', workers: [] },
  ];
  const idsOf = (chart) => chartGraph(chart).nodes.map(({ id }) => id);

  for (const retry of [undefined, {}]) {
    const active = activeStates({ state: 'reasoning', retry, messages: [{ role: 'assistant', calls }] });
    expect(new Set(active.toolCall).size).toBe(calls.length);
    expect(idsOf(toolCallChart)).toEqual(expect.arrayContaining(active.toolCall));
    expect(idsOf(modelCallChart)).toContain(active.modelCall[0]);
  }
});
