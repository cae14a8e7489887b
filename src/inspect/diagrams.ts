import type { AnyStateMachine } from 'xstate';
import { type ChartEdge, chartGraph, type ChartNode } from './graph.ts';

const ANY_STATE = 'any_state';
const KEYWORDS = /^(state|note|class|classDef|style|direction|click|scale|hide|as|default)$/i;

/** A line of the diagram. Transitions between the same two states share one. */
interface Arrow {
  from: string;
  to: string;
  label: string;
}

function escaped(text: string): string {
  return text.replaceAll(/[^\w .,/()[\]-]/gu, (character) => `#${character.codePointAt(0)};`);
}

function nameOf(id: string): string {
  const name = id.replaceAll('.', '_').replaceAll(/\W/gu, (character) => `_${character.codePointAt(0)}_`);
  return KEYWORDS.test(name) ? `${name}_` : name;
}

function arrowsOf(edges: ChartEdge[]): Arrow[] {
  const lines = new Map<string, Omit<Arrow, 'label'> & { labels: Set<string> }>();
  for (const edge of edges) {
    const from = edge.source === null ? ANY_STATE : nameOf(edge.source);
    const to = nameOf(edge.target);
    const line = lines.get(`${from} ${to}`) ?? { from, to, labels: new Set() };
    const isLastResort = !edge.label && edges.some((other) => other.source === edge.source && other.guard);
    // A guard is left out where the same event leads to the same state without it.
    const subsumes = (other: ChartEdge): boolean =>
      other.source === edge.source && other.target === edge.target && other.label === edge.event;
    if (edge.event && edge.guard && edges.some(subsumes)) continue;
    line.labels.add(isLastResort ? 'else' : edge.label);
    lines.set(`${from} ${to}`, line);
  }
  return Array.from(lines.values(), ({ from, to, labels }) => ({ from, to, label: [...labels].join(', ') }));
}

/** Top-level states with the same first tag, if there are several, by the name of the box that they share. */
function groupsOf(nodes: ChartNode[]): Map<string, ChartNode[]> {
  const groups = new Map<string, ChartNode[]>();
  for (const node of nodes) {
    const [tag] = node.tags;
    if (tag && !node.parent) groups.set(tag, [...(groups.get(tag) ?? []), node]);
  }
  return new Map(
    [...groups].filter(([tag, members]) => members.length > 1 && !nodes.some(({ id }) => id === tag)),
  );
}

/**
 * Moves one end of the arrows that cross a group's border to its box, since Mermaid stretches a box that they
 * enter. The label names the states meant, unless it is all of them.
 */
function atBox(arrows: Arrow[], end: 'from' | 'to', group: string, members: ChartNode[]): Arrow[] {
  const names = members.map(({ id }) => nameOf(id));
  const far = end === 'from' ? 'to' : 'from';
  const crossing = arrows.filter((arrow) => names.includes(arrow[end]) && !names.includes(arrow[far]));

  return arrows.flatMap((arrow) => {
    if (!crossing.includes(arrow)) return arrow;
    const bundle = crossing.filter((other) => other[far] === arrow[far]);
    if (arrow !== bundle[0]) return [];

    const labels = [...new Set(bundle.map(({ label }) => label))].join(', ');
    const meant =
      bundle.length < names.length ? `(${end} ${bundle.map((each) => each[end]).join(', ')})` : '';
    return { ...arrow, [end]: nameOf(group), label: `${labels} ${meant}`.trim() };
  });
}

function box(name: string, lines: string[]): string[] {
  return [`state ${name} {`, ...lines.map((line) => `  ${line}`), '}'];
}

/** The states to be declared: those with a name of their own or states inside, or all of them within a box. */
function declarations(states: ChartNode[], nodes: ChartNode[], boxed: boolean): string[] {
  return states.flatMap(({ id, key, type }) => {
    const name = nameOf(id);
    const title = name === key ? name : `"${escaped(key)}" as ${name}`;
    const children = nodes.filter(({ parent }) => parent === id);
    if (children.length === 0) return name === key ? (boxed ? name : []) : `state ${title}`;

    const start = children.find(({ initial }) => initial && type !== 'parallel');
    return box(title, [
      ...declarations(children, nodes, true),
      ...(start ? [`[*] --> ${nameOf(start.id)}`] : []),
    ]);
  });
}

/** A chart as a Mermaid state diagram. States that share a tag are drawn in one box. */
export function chartToMermaid(chart: AnyStateMachine): string {
  const { nodes, edges } = chartGraph(chart);
  const top = nodes.filter(({ parent }) => !parent);
  const groups = groupsOf(nodes);
  const grouped = [...groups.values()].flat();

  const starts = top
    .filter(({ initial }) => initial)
    .map(({ id }) => ({ from: '[*]', to: nameOf(id), label: '' }));
  let arrows = [...starts, ...arrowsOf(edges)];
  for (const [group, members] of groups) {
    arrows = atBox(atBox(arrows, 'from', group, members), 'to', group, members);
  }

  const lines = [
    ...[...groups].flatMap(([group, members]) => box(nameOf(group), declarations(members, nodes, true))),
    ...declarations(
      top.filter((node) => !grouped.includes(node)),
      nodes,
      false,
    ),
    ...(arrows.some(({ from }) => from === ANY_STATE) ? [`state "any state" as ${ANY_STATE}`] : []),
    ...arrows.map(({ from, to, label }) => `${from} --> ${to}${label && `: ${escaped(label)}`}`),
    ...top.filter(({ type }) => type === 'final').map(({ id }) => `${nameOf(id)} --> [*]`),
  ];
  return ['stateDiagram-v2', ...lines.map((line) => `  ${line}`)].join('\n');
}

/** A chart's configuration as plain JSON, which `createMachine` takes. Its functions are left out. */
export function chartToJson(chart: AnyStateMachine): Record<string, unknown> {
  function withoutFunctions(key: string, value: unknown): unknown {
    if (Array.isArray(value)) return value.filter((item) => typeof item !== 'function');
    // Without its guard, a transition would seem to be taken always.
    return key === 'guard' && typeof value === 'function' ? value.name : value;
  }
  return JSON.parse(JSON.stringify(chart.config, withoutFunctions));
}
