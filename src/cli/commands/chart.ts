import { agentChart } from '../../../machines/agent.ts';
import { modelCallChart } from '../../../machines/model-call.ts';
import { toolCallChart } from '../../../machines/tool-call.ts';
import { chartToJson, chartToMermaid } from '../../inspect/diagrams.ts';
import { inertJson } from '../inert.ts';
import { print } from '../output.ts';

const CHARTS = { agent: agentChart, 'tool-call': toolCallChart, 'model-call': modelCallChart };

/** `agentchart chart [name]`. */
export function chart(name: keyof typeof CHARTS, { json }: { json?: boolean }): void {
  print(json ? inertJson(chartToJson(CHARTS[name]), 2) : chartToMermaid(CHARTS[name]).trimEnd());
}
