import type { Outcome } from '../core/outcome.ts';
import type { Run, Session } from '../session/api.ts';
import { cardOf, declineIfHeld } from './console/requests.ts';
import { styleFor } from './console/style.ts';
import { CUT_SHORT } from './console/wording.ts';
import { stopped } from './exit.ts';
import type { Invocation } from './flags.ts';
import { inert, inertJson } from './inert.ts';
import { print, tell } from './output.ts';

function report(outcome: Outcome): void {
  if (outcome.status === 'failed') return tell(outcome.error.message);
  if ('pending' in outcome) {
    const cards = outcome.pending.map((request) => cardOf(request, styleFor(process.stderr), request.id));
    return void process.stderr.write(`${cards.join('\n')}\n`);
  }

  const output = outcome.status === 'done' ? outcome.output : undefined;
  const answer = output === undefined ? inert(outcome.text) : inertJson(output);
  if (answer) print(answer);
  if (outcome.status === 'done' && outcome.reason !== 'completed') tell(CUT_SHORT[outcome.reason]);
}

/**
 * Follows one run with nobody to ask. Standard output gets the final answer or, with `json`, every event.
 * Returns undefined if the process is stopped first.
 */
export async function runOnce(
  session: Session,
  run: Run,
  { json, stop }: Invocation,
): Promise<Outcome | undefined> {
  let lastTrouble: string | undefined;

  /** A person is told once why the answer takes long. A script gets only the final error. */
  function retrying(trouble: string): void {
    if (process.stderr.isTTY && trouble !== lastTrouble) tell(`Trying again: ${trouble}`);
    lastTrouble = trouble;
  }

  async function follow(): Promise<Outcome> {
    for await (const event of run) {
      if (json) print(inertJson(event));
      else if (event.type === 'retry') retrying(event.content);
      if (event.type === 'input_required') await declineIfHeld(session, event);
    }
    return run.result;
  }

  const outcome = await Promise.race([follow(), stopped(stop)]);
  if (outcome && (!json || outcome.status === 'failed')) report(outcome);
  return outcome ?? undefined;
}
