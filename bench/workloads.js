/**
 * @typedef {object} Workload
 * @property {number} [sessions] Conversations at once. 1 by default.
 * @property {number} steps Responses in each conversation. All but the last call the tool.
 * @property {number} deltas Text deltas in each response.
 * @property {number} [paceMs] The wait between deltas. By default a response is sent at once.
 * @property {number} [argumentBytes] Padding in each call's arguments, streamed in small pieces.
 */

/**
 * The workloads. `target` is the least that the fastest peer's CPU may be, as a multiple of ours.
 * @type {Record<string, Workload & { target: number }>}
 */
export const WORKLOADS = {
  start: { steps: 1, deltas: 1, target: 1 },
  long: { steps: 200, deltas: 20, target: 2.5 },
  burst: { steps: 1, deltas: 50_000, target: 5 },
  many: { sessions: 200, steps: 5, deltas: 50, target: 2.5 },
  paced: { sessions: 100, steps: 2, deltas: 200, paceMs: 10, target: 2 },
};

/** The model that is asked for on each wire. */
export const MODELS = { chat: 'bench', responses: 'gpt-5.5', anthropic: 'claude-sonnet-5-6' };

export const INSTRUCTIONS = 'Look up each step, then answer.';
export const PROMPT = 'Begin.';
export const TOOL = { name: 'lookup', description: 'Looks up one step' };
export const API_KEY = 'bench';

/** So large that no workload is compacted or trimmed. */
export const CONTEXT_WINDOW = 10_000_000;

/** How a tool result begins. The server counts these to learn which step a request is for. */
export const RESULT_MARK = 'RESULT#';

const LETTERS = Buffer.from('abcdefghijklmnopqrstuvwxyz      ');

/**
 * The tool's result: 1 KB of seeded random words, so that a store gains no more by compressing it than it
 * would on real text.
 * @param {number} step
 */
export function resultOf(step) {
  const result = Buffer.allocUnsafe(1024);
  let seed = step;
  for (let at = result.write(`${RESULT_MARK}${step} `); at < result.length; at++) {
    seed = Math.imul(seed, 1_664_525) + 1_013_904_223;
    result[at] = LETTERS[seed >>> 27];
  }
  return result.toString('latin1');
}

/**
 * The text deltas of every response. They differ, so a lost or misplaced one shows.
 * @param {number} count
 */
export function deltasOf(count) {
  return Array.from({ length: count }, (_, index) => ` w${index % 1000}`);
}

/**
 * The address at which the server plays a workload. The OpenAI wires add `/v1`.
 * @param {string} origin
 * @param {Workload} workload
 */
export function addressOf(origin, { steps, deltas, paceMs = 0, argumentBytes = 0 }) {
  return `${origin}/${steps}-${deltas}-${paceMs}-${argumentBytes}`;
}
