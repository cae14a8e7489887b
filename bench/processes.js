import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

const TRIAL_LIMIT_MS = 300_000;

// No key, proxy or tracing setting of the caller's reaches an engine, so none can report anywhere.
const ENVIRONMENT = {
  PATH: process.env.PATH,
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  LANGSMITH_TRACING: 'false',
};

/** Starts the model server. */
export async function startServer() {
  const child = fork(new URL('server/main.js', import.meta.url), { env: ENVIRONMENT });
  const [origin] = await once(child, 'message');
  return { origin, close: () => child.disconnect() };
}

/**
 * Runs a job in a fresh process, whose working directory is empty and is removed afterwards.
 * @param {object} job
 * @param {string | undefined} profile A directory for a CPU profile.
 * @returns {Promise<Record<string, number>>}
 */
async function runTrial(job, profile) {
  const cwd = await mkdtemp(join(tmpdir(), 'agentchart-bench-'));
  try {
    const child = fork(new URL('trial.js', import.meta.url), [JSON.stringify(job)], {
      cwd,
      env: ENVIRONMENT,
      execArgv: profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`] : [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      timeout: TRIAL_LIMIT_MS,
    });
    let figures;
    child.on('message', (message) => (figures = message));

    const [errors, [code, signal]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    if (code !== 0 || !figures) throw new Error(`ended with ${signal ?? code}\n${errors.slice(-2000)}`);
    return figures;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** @param {number[]} values */
function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/**
 * Runs the jobs in turn, round after round, so that a slow minute falls on all alike. Gives the median of each
 * figure, by the job's label. A job that fails in any round is left out, and fails the command.
 * @param {Record<string, object>} jobs
 * @param {{ rounds: number, profile?: string }} options
 * @returns {Promise<Record<string, Record<string, number>>>}
 */
export async function medians(jobs, { rounds, profile }) {
  const samples = new Map(Object.keys(jobs).map((label) => [label, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [label, taken] of samples) {
      try {
        taken.push(await runTrial(jobs[label], profile));
      } catch (error) {
        console.error(`${label} ${error.message}`);
        samples.delete(label);
        process.exitCode = 1;
      }
    }
  }

  const middleOf = (taken) =>
    Object.fromEntries(Object.keys(taken[0]).map((key) => [key, median(taken.map((each) => each[key]))]));
  return Object.fromEntries([...samples].map(([label, taken]) => [label, middleOf(taken)]));
}
