import { isRecord } from '../../core/json.ts';
import type { DoneReason } from '../../core/outcome.ts';
import type { Usage } from '../../core/usage.ts';
import { inertLine } from '../inert.ts';

/** The arguments that say most about a call, best first. */
const TELLING_KEYS = ['command', 'file_path', 'pattern', 'question', 'subject', 'url', 'path', 'name'];

/** Why a reply that did not complete stopped. */
export const CUT_SHORT: Record<Exclude<DoneReason, 'completed'>, string> = {
  max_iterations: 'The reply reached its limit of steps.',
  budget: 'The reply reached its budget.',
  length: "The reply was cut off at the model's output limit.",
  refusal: 'The model refused to go on.',
};

/** A whole number with its thousands marked. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Token counts in a few words. Empty if none was reported. */
export function describeUsage({ inputTokens, outputTokens, cacheReadTokens }: Usage): string {
  if (inputTokens === null && outputTokens === null) return '';
  const cached = cacheReadTokens ? ` (${grouped(cacheReadTokens)} cached)` : '';
  return `${grouped(inputTokens ?? 0)} tokens in${cached}, ${grouped(outputTokens ?? 0)} out`;
}

/** A call's input in a few words. */
export function gistOf(input: unknown): string {
  if (!isRecord(input) || Object.keys(input).length === 0) return '';
  const telling = TELLING_KEYS.map((key) => input[key]).find((value) => typeof value === 'string');
  return inertLine(telling ?? JSON.stringify(input), 120);
}
