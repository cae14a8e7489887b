import { messageOf } from '../core/errors.ts';
import type { Agent } from '../session/agent.ts';
import { sleep } from '../session/lease.ts';
import { eachSession } from './listing.ts';

/** Trouble that lasts is met at every look, and is worth one line in this time. */
const REPEAT_WARNING_MS = 60_000;

/** Until `signal` aborts, continues every session that is `running` with no lease: its process has died. */
export async function keepRecovering(
  agent: Agent,
  { everyMs, signal, warn }: { everyMs: number; signal: AbortSignal; warn: (message: string) => void },
): Promise<void> {
  const advancing = new Set<string>();
  let quietUntil = 0;

  function report(what: string, error: unknown): void {
    if (signal.aborted || Date.now() < quietUntil) return;
    quietUntil = Date.now() + REPEAT_WARNING_MS;
    warn(`Could not ${what}: ${messageOf(error)}`);
  }

  async function look(): Promise<void> {
    for await (const { id, lease } of eachSession(agent, { status: 'running' })) {
      if (lease || advancing.has(id) || signal.aborted) continue;
      advancing.add(id);
      agent
        .advance(id)
        .catch((error: unknown) => report(`continue session ${JSON.stringify(id)}`, error))
        .finally(() => advancing.delete(id));
    }
  }

  while (!signal.aborted) {
    await look().catch((error: unknown) => report('look for unfinished sessions', error));
    await sleep(everyMs, signal).catch(() => {});
  }
}
