import type { Ending } from './outcome.ts';

/** A worker's ending as text for the model that delegated to it. */
export function describeEnding(ending: Ending): string {
  if (ending.status === 'failed') return `Failed: ${ending.error.message}`;
  if (ending.status === 'interrupted') return `Interrupted before it finished. ${ending.text}`.trim();

  const answer = ending.output === undefined ? ending.text : JSON.stringify(ending.output);
  return ending.reason === 'completed' ? answer : `Stopped early (${ending.reason}). ${answer}`.trim();
}

/** Several workers' endings in order, each under a heading. */
export function describeEndings(endings: readonly Ending[]): string {
  return endings.map((ending, index) => `## Worker ${index + 1}\n${describeEnding(ending)}`).join('\n\n');
}
