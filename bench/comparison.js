import manifest from './package.json' with { type: 'json' };
import { medians } from './processes.js';
import { printTable, printTargets } from './report.js';
import { MODELS, WORKLOADS } from './workloads.js';

const ALL_WIRES = Object.keys(MODELS);
const MEMORY_TARGET = 0.8;

/** Each file in engines/, with the wires that it speaks and, for a peer, its package. */
export const ENGINES = {
  agentchart: { wires: ALL_WIRES },
  'agentchart-sqlite': { wires: ALL_WIRES },
  pi: { wires: ALL_WIRES, peer: '@earendil-works/pi-agent-core' },
  'ai-sdk': { wires: ALL_WIRES, peer: 'ai' },
  'openai-agents': { wires: ['chat', 'responses'], peer: '@openai/agents' },
  langchain: { wires: ALL_WIRES, peer: 'langchain' },
  bare: { wires: ['chat'] },
};

/** @returns {import('./report.js').Target[]} */
function targetsOf(workload, figures) {
  const peers = Object.keys(figures).filter((engine) => ENGINES[engine].peer);
  if (peers.length === 0) return [];
  const best = (key) => peers.reduce((a, b) => (figures[a][key] <= figures[b][key] ? a : b));

  const [key, what] = workload === 'start' ? ['wallMs', 'elapsed'] : ['cpuMs', 'CPU'];
  const [fastest, leanest] = [best(key), best('peakMb')];
  const lead = {
    name: `${workload}: ${what}, ${fastest} / ours`,
    value: figures[fastest][key] / figures.agentchart?.[key],
    atLeast: WORKLOADS[workload].target,
  };
  if (workload === 'start') return [lead];

  return [
    lead,
    {
      name: `${workload}: CPU, ${fastest} / ours with SQLite`,
      value: figures[fastest].cpuMs / figures['agentchart-sqlite']?.cpuMs,
      atLeast: 1,
    },
    {
      name: `${workload}: peak memory, ours / ${leanest}`,
      value: figures.agentchart?.peakMb / figures[leanest].peakMb,
      atMost: MEMORY_TARGET,
    },
  ];
}

function printWire(wire, engines, results) {
  const row = (title, figures, key) => [
    title,
    ...engines.map((engine) => figures[engine]?.[key] ?? 'failed'),
  ];
  const { start, ...loads } = results;
  const rowsOf = (key) => Object.entries(loads).map(([workload, figures]) => row(workload, figures, key));
  const startRows = start ? [row('start', start, 'cpuMs'), row('start, elapsed ms', start, 'wallMs')] : [];

  console.log(`## The ${wire} wire\n`);
  printTable(['CPU ms', ...engines], [...rowsOf('cpuMs'), ...startRows]);
  if (Object.keys(loads).length > 0) printTable(['Peak RSS MiB', ...engines], rowsOf('peakMb'));
  printTargets(Object.entries(results).flatMap(([workload, figures]) => targetsOf(workload, figures)));
}

/**
 * Runs the workloads on the engines, and prints the tables of each wire.
 * @param {{ wires: string[], workloads: string[], engines: string[], origin: string, rounds: number, profile?: string }} options
 */
export async function compare({ wires, workloads, engines, origin, ...options }) {
  const peers = engines.flatMap((engine) => ENGINES[engine].peer ?? []);
  if (peers.length > 0) {
    console.log(`Peers: ${peers.map((name) => `${name} ${manifest.dependencies[name]}`).join(', ')}.\n`);
  }
  console.log(
    "CPU is the client's user and system time on all threads, from building the agent to the last event,\n" +
      'after imports and one tiny tool round. `start` is from the first import to the first whole answer.\n',
  );

  for (const wire of wires) {
    const speakers = engines.filter((engine) => ENGINES[engine].wires.includes(wire));
    const results = {};
    for (const workload of workloads) {
      console.error(`Running ${workload} on the ${wire} wire`);
      const jobs = speakers.map((engine) => [engine, { engine, workload, wire, origin }]);
      results[workload] = await medians(Object.fromEntries(jobs), options);
    }
    printWire(wire, speakers, results);
  }
}
