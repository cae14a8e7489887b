import { inertLine } from './inert.ts';

let divert: ((message: string) => void) | undefined;

/** Writes a result to standard output. The text must be inert already. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Tells the person something in one line, beside the results. */
export function tell(message: string): void {
  if (divert) divert(message);
  else process.stderr.write(`agentchart: ${inertLine(message)}\n`);
}

/** Sends what `tell` says to a console that owns the terminal, until the returned function is called. */
export function divertTelling(to: (message: string) => void): () => void {
  divert = to;
  return () => (divert = undefined);
}
