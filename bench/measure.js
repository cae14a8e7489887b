import assert from 'node:assert/strict';
import { addressOf, deltasOf, resultOf } from './workloads.js';

/**
 * @typedef {object} Setting What an engine is set up with.
 * @property {'chat' | 'responses' | 'anthropic'} wire
 * @property {string} address
 * @property {number} steps The engine's step limit must allow this many.
 * @property {(input: { step: number }) => Promise<string>} execute The tool.
 *
 * @typedef {(onText: (delta: string) => void) => Promise<void>} Conversation Reads every event of one session.
 * @typedef {(setting: Setting) => Conversation | Promise<Conversation>} Engine
 */

/**
 * The time that some work takes. CPU is user plus system time, on all of this process's threads.
 * @param {() => unknown} work
 */
export async function measure(work) {
  const cpuBefore = process.cpuUsage();
  const wallBefore = performance.now();
  await work();
  const { user, system } = process.cpuUsage(cpuBefore);
  return { cpuMs: (user + system) / 1000, wallMs: performance.now() - wallBefore };
}

/**
 * Sets an engine up and runs a workload on it. Throws if a token or a call was skipped or repeated.
 * @param {Engine} engine
 * @param {import('./workloads.js').Workload} workload
 * @param {{ origin: string, wire?: Setting['wire'] }} server
 */
export async function play(engine, workload, { origin, wire = 'chat' }) {
  const { sessions = 1, steps, deltas } = workload;
  const text = deltasOf(deltas).join('');
  const callsOfStep = Array.from({ length: steps - 1 }, () => 0);

  async function execute({ step }) {
    callsOfStep[step - 1]++;
    return resultOf(step);
  }
  const converse = await engine({ wire, address: addressOf(origin, workload), steps, execute });

  async function session() {
    let read = 0;
    let wrong = 0;
    await converse((delta) => {
      if (!text.startsWith(delta, read % text.length)) wrong++;
      read += delta.length;
    });
    assert.equal(wrong, 0, `${wrong} tokens were out of place`);
    assert.equal(read, text.length * steps, `${read} of ${text.length * steps} characters were streamed`);
  }

  await Promise.all(Array.from({ length: sessions }, session));
  assert.ok(
    callsOfStep.every((calls) => calls === sessions),
    'A call was skipped or repeated',
  );
}

/**
 * Measures a workload, after one tiny tool round that makes the engine finish its lazy imports.
 * @type {(...args: Parameters<typeof play>) => ReturnType<typeof measure>}
 */
export async function measureWorkload(engine, workload, server) {
  await play(engine, { steps: 2, deltas: 1 }, server);
  return measure(() => play(engine, workload, server));
}
