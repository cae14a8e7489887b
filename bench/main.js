import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { compare, ENGINES } from './comparison.js';
import { FEATURES, runFeature } from './features.js';
import { startServer } from './processes.js';
import { printMachine } from './report.js';
import { MODELS, WORKLOADS } from './workloads.js';

const CHOICES = {
  workloads: Object.keys(WORKLOADS),
  engines: Object.keys(ENGINES),
  wires: Object.keys(MODELS),
};

const USAGE = `Usage: npm run bench -- [options]

  --rounds N             how many runs each median is of (5)
  --workloads a,b        ${CHOICES.workloads.join(', ')}
  --engines a,b          ${CHOICES.engines.join(', ')}
  --wires a,b            ${CHOICES.wires.join(', ')}
  --features [name ...]  instead of the comparison: ${FEATURES.join(', ')}
  --profile DIR          write a CPU profile of each run there
  --no-build             measure dist/ as it is`;

/** The names that were asked for, or all of them. */
function choose(what, asked, known) {
  const unknown = asked.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`"${unknown}" is not among the ${what}: ${known.join(', ')}`);
  return asked.length > 0 ? asked : known;
}

/** Runs npm in bench/ and says whether it succeeded. Standard output is kept for the tables. */
function npm(command, output = process.stderr) {
  const stdio = ['ignore', output, output];
  return spawnSync(`npm ${command}`, { cwd: import.meta.dirname, shell: true, stdio }).status === 0;
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: { type: 'string', default: '5' },
      workloads: { type: 'string' },
      engines: { type: 'string' },
      wires: { type: 'string' },
      features: { type: 'boolean' },
      profile: { type: 'string' },
      'no-build': { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  if (values.help) return console.log(USAGE);
  if (parseInt(process.versions.node, 10) < 24) {
    throw new Error(
      `The benchmark needs Node 24 or later, as the peers do. This is Node ${process.versions.node}.`,
    );
  }

  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number, 1 or more');
  if (!values.features && positionals.length > 0)
    throw new Error(`Did you mean --features ${positionals[0]}?`);
  const features = values.features && choose('features', positionals, FEATURES);
  const [workloads, engines, wires] = Object.entries(CHOICES).map(([what, known]) =>
    choose(what, values[what]?.split(',') ?? [], known),
  );

  if (!values['no-build'] && !npm('run build --prefix ..')) {
    throw new Error('The build failed. Pass --no-build to measure dist/ as it is.');
  }
  const needsPeers = !features && engines.some((engine) => ENGINES[engine].peer);
  if (needsPeers && !npm('ls', 'ignore') && !npm('ci --ignore-scripts')) {
    throw new Error('The peers could not be installed');
  }

  const server = await startServer();
  const options = { origin: server.origin, rounds, profile: values.profile && resolve(values.profile) };
  try {
    printMachine(rounds);
    if (features) for (const feature of features) await runFeature(feature, options);
    else await compare({ wires, workloads, engines, ...options });
  } finally {
    server.close();
  }
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
