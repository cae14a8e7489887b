import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';

/** One state of a chart. */
export interface ChartNode {
  /** Its path of keys, such as `running.working`, which `snapshot.matches` takes. */
  id: string;
  key: string;
  /** The id of the state that holds it; null at the top. */
  parent: string | null;
  type: AnyStateNode['type'];
  /** Whether its parent starts in it. */
  initial: boolean;
  description: string;
  tags: string[];
  /** The names of the actors that run while it is active. */
  invokes: string[];
}

/** One transition that changes state. */
export interface ChartEdge {
  id: string;
  /** Null for a transition that any state takes. */
  source: string | null;
  target: string;
  /** The event's type, `done` or `error` for an invoked actor, `after …` for a delay, or empty for `always`. */
  event: string;
  /** The guard's name, or empty. */
  guard: string;
  /** Event and guard together, as in `done [modelFailed]`. */
  label: string;
  description: string;
}

/** A chart as plain data. Nodes are in the order written, and a state's edges in the order tried. */
export interface ChartGraph {
  id: string;
  nodes: ChartNode[];
  edges: ChartEdge[];
}

function descendants(state: AnyStateNode): AnyStateNode[] {
  return Object.values<AnyStateNode>(state.states).flatMap((child) => [child, ...descendants(child)]);
}

function idOf(state: AnyStateNode): string {
  return state.path.join('.');
}

function nodeOf(state: AnyStateNode): ChartNode {
  const { key, parent, type, description = '', tags, invoke } = state;
  return {
    id: idOf(state),
    key,
    parent: (parent && idOf(parent)) || null,
    type,
    initial: parent?.initial.target.includes(state) ?? false,
    description,
    tags: [...tags],
    invokes: invoke.flatMap(({ src }) => (typeof src === 'string' ? src : [])),
  };
}

function eventOf(transition: AnyTransitionDefinition): string {
  if ('delay' in transition) return `after ${String(transition.delay)}`;
  return /^xstate\.(done|error)\./.exec(transition.eventType)?.[1] ?? transition.eventType;
}

function guardOf({ guard }: AnyTransitionDefinition): string {
  if (!guard) return '';
  if (typeof guard === 'string') return guard;
  return typeof guard === 'function' ? guard.name : guard.type;
}

function edgesOf(state: AnyStateNode): Omit<ChartEdge, 'id'>[] {
  return [...(state.always ?? []), ...[...state.transitions.values()].flat()].flatMap((transition) => {
    const event = eventOf(transition);
    const guard = guardOf(transition);
    return (transition.target ?? []).map((target) => ({
      source: idOf(state) || null,
      target: idOf(target),
      event,
      guard,
      label: [event, guard && `[${guard}]`].filter(Boolean).join(' '),
      description: transition.description ?? '',
    }));
  });
}

/** The states and transitions of any XState machine. It is pure, and runs in a browser. */
export function chartGraph(chart: AnyStateMachine): ChartGraph {
  const states = descendants(chart.root);
  const edges = [...states, chart.root].flatMap(edgesOf);
  return {
    id: chart.id,
    nodes: states.map(nodeOf),
    edges: edges.map((edge, index) => ({ id: `edge-${index}`, ...edge })),
  };
}
