import { AgentError } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import { apply } from '../journal/fold.ts';
import { forkState } from '../journal/fork.ts';
import type { JournalRecord } from '../journal/records.ts';
import { emptyState, safeKey, type State } from '../journal/state.ts';
import { checkpointOf, implant } from '../session/adopt.ts';
import type { Session } from '../session/api.ts';
import { sleep } from '../session/lease.ts';
import type { Caller } from './caller.ts';
import { digest } from './guards.ts';

/** How long to wait for another request that is storing the same session. */
const RACE = { tries: 100, pauseMs: 20 };

/** The first write of a session. Its state must hold `mark` among its command keys. */
type Beginning = (id: string, mark: string) => Promise<{ state: State; record: JournalRecord }>;

/**
 * Stores a new session in one write. The idempotency key gives it its id, unless the client chose one, and
 * leaves a mark in it. So a retry in any process finds the session and knows it for its own.
 */
async function createOnce(
  caller: Caller,
  { id: chosenId, source }: { id: string | undefined; source?: string },
  begin: Beginning,
): Promise<Session> {
  const seed = JSON.stringify([caller.key ?? newId('cmd'), source]);
  const hash = digest(seed).toString('hex').slice(0, 32);
  const mark = `new_${hash}`;
  const session = await caller.openOrCreate('write', chosenId ?? `ses_${hash}`);

  for (let tries = 1; ; tries++) {
    const { position, commands } = await session.snapshot();
    if (safeKey(mark) in commands) return session;
    if (position > 0) throw new AgentError('conflict', `There is already a session "${session.id}"`);

    try {
      const { state, record } = await begin(session.id, mark);
      await implant(caller.agent.store, state, [record]);
      return session;
    } catch (error) {
      if (!(error instanceof AgentError && error.code === 'conflict') || tries === RACE.tries) throw error;
      await sleep(RACE.pauseMs);
    }
  }
}

/** Stores an empty session, so that it can be listed and read before any worker has seen it. */
export function createSession(caller: Caller, id: string | undefined): Promise<Session> {
  return createOnce(caller, { id }, async (sessionId, key) => {
    const state = emptyState(sessionId);
    const record: JournalRecord = { type: 'command_settled', key, position: 1, at: Date.now() };
    apply(state, record);
    return { state, record };
  });
}

/** Stores a fork of `source`. */
export function forkSession(
  caller: Caller,
  source: Session,
  { id, at }: { id?: string | undefined; at?: string | undefined },
): Promise<Session> {
  return createOnce(caller, { id, source: source.id }, async (sessionId, mark) => {
    const parent = await source.snapshot();
    if (parent.position === 0)
      throw new AgentError('not_found', `Session "${source.id}" has nothing to fork yet`);

    const state = { ...forkState(parent, sessionId, at), at: Date.now() };
    state.commands[safeKey(mark)] = { position: state.position };
    return { state, record: checkpointOf(state) };
  });
}
