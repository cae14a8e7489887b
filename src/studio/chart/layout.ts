import elkjs, { type ElkNode, type ElkPoint } from 'elkjs';
import type { AnyStateMachine } from 'xstate';
import { type ChartGraph, chartGraph, type ChartNode } from '../../inspect/graph.ts';
import type { Box, Drawing, DrawnLine } from './drawing.ts';

const CELL = { width: 88, height: 30, gap: 8, columns: 3 };
const FRAME = { top: 24, side: 10 };
const CORNER = 8;

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.direction': 'DOWN',
  'elk.padding': '[top=6,left=6,bottom=6,right=6]',
  'elk.spacing.nodeNode': '12',
  'elk.spacing.edgeNode': '12',
  'elk.spacing.edgeEdge': '8',
  'elk.layered.spacing.nodeNodeBetweenLayers': '30',
  'elk.layered.spacing.edgeNodeBetweenLayers': '16',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.cycleBreaking.strategy': 'MODEL_ORDER',
  'elk.layered.nodePlacement.bk.fixedAlignment': 'BALANCED',
  'elk.layered.thoroughness': '100',
};

type Link = Omit<DrawnLine, 'path'>;

/** States that share a parent or a tag share a frame and its lines, which spares the chart most of them. */
function anchorOf({ id, parent, tags }: ChartNode): string {
  return parent ?? tags[0] ?? id;
}

/** One link for each pair of anchors. Transitions that any state takes are not drawn. */
function linksOf({ edges }: ChartGraph, anchors: Map<string, string>): Link[] {
  const links: Link[] = [];

  for (const { source, target } of edges) {
    const from = anchors.get(source ?? '');
    const to = anchors.get(target);
    if (!from || !to || from === to || links.some((link) => link.from === from && link.to === to)) continue;

    const reverse = links.find((link) => link.from === to && link.to === from);
    if (reverse) reverse.bothWays = true;
    else links.push({ from, to, bothWays: false });
  }
  return links;
}

function isMajor(chart: AnyStateMachine, node: ChartNode): boolean {
  const entry = chart.root.states[node.id]?.entry ?? [];
  return (
    anchorOf(node) !== node.id ||
    entry.some((action) => typeof action === 'object' && action.type === 'announce')
  );
}

function cellAt(index: number): Box {
  const x = FRAME.side + (index % CELL.columns) * (CELL.width + CELL.gap);
  const y = FRAME.top + Math.floor(index / CELL.columns) * (CELL.height + CELL.gap);
  return { x, y, width: CELL.width, height: CELL.height };
}

function frameSize(count: number): { width: number; height: number } {
  const width = cellAt(Math.min(count, CELL.columns) - 1).x + CELL.width + FRAME.side;
  return { width, height: cellAt(count - 1).y + CELL.height + FRAME.side };
}

function towards(from: ElkPoint, to: ElkPoint): string {
  const share = Math.min(0.5, CORNER / (Math.hypot(to.x - from.x, to.y - from.y) || 1));
  return `${(from.x + (to.x - from.x) * share).toFixed(1)} ${(from.y + (to.y - from.y) * share).toFixed(1)}`;
}

/** An SVG path through the points, with rounded corners. */
function pathThrough(points: ElkPoint[]): string {
  const parts = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    const here = `${point.x.toFixed(1)} ${point.y.toFixed(1)}`;
    if (!before || !after) return `${before ? 'L' : 'M'}${here}`;
    return `L${towards(point, before)}Q${here} ${towards(point, after)}`;
  });
  return parts.join('');
}

/** Places a machine's states and routes its transitions. It runs at build time. */
export async function layOut(chart: AnyStateMachine): Promise<Drawing> {
  const graph = chartGraph(chart);
  const anchors = new Map(graph.nodes.map((node) => [node.id, anchorOf(node)]));
  const links = linksOf(graph, anchors);
  const leaves = graph.nodes.filter(({ id }) => !graph.nodes.some(({ parent }) => parent === id));
  const members = (anchor: string): ChartNode[] => leaves.filter((node) => anchorOf(node) === anchor);

  const children = [...new Set(leaves.map(anchorOf))].map((id): ElkNode => {
    const alone = leaves.find((node) => node.id === id);
    if (!alone) return { id, ...frameSize(members(id).length) };
    const major = isMajor(chart, alone);
    return { id, width: id.length * (major ? 7 : 6) + 22, height: major ? CELL.height : 22 };
  });
  const edges = links.map(({ from, to }) => ({ id: `${from} ${to}`, sources: [from], targets: [to] }));
  const root: ElkNode = { id: 'root', layoutOptions: OPTIONS, children, edges };
  const placed = await new elkjs.default().layout(root);

  const drawing: Drawing = {
    width: placed.width ?? 0,
    height: placed.height ?? 0,
    frames: [],
    states: [],
    lines: [],
  };
  for (const { id: anchor, x = 0, y = 0, width = 0, height = 0 } of placed.children ?? []) {
    const framed = !leaves.some(({ id }) => id === anchor);
    if (framed) drawing.frames.push({ id: anchor, x, y, width, height });

    for (const [index, node] of members(anchor).entries()) {
      const cell = framed ? cellAt(index) : { x: 0, y: 0, width, height };
      const transitions = graph.edges
        .filter(({ source }) => source === node.id || (source !== null && source === node.parent))
        .map(({ label, target }) => ({ label, target, anchor: anchors.get(target) ?? target }));
      const { id, key: label, description } = node;
      const box = { ...cell, x: x + cell.x, y: y + cell.y };
      drawing.states.push({
        id,
        label,
        description,
        major: isMajor(chart, node),
        anchor,
        transitions,
        ...box,
      });
    }
  }

  for (const [index, link] of links.entries()) {
    for (const { startPoint, bendPoints = [], endPoint } of placed.edges?.[index]?.sections ?? []) {
      drawing.lines.push({ ...link, path: pathThrough([startPoint, ...bendPoints, endPoint]) });
    }
  }
  return drawing;
}
