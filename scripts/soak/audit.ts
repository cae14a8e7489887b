import type { Store } from '../../src/core/store.ts';
import { createAgent } from '../../src/index.ts';
import type { Ledger } from './ledger.ts';
import { callsIn, ordersIn, shop, STEPS, UNSAFE_TOOLS } from './shop.ts';

/** What went wrong, by kind. Every list is empty after a good run. */
type Faults = Record<
  'repeatedEffects' | 'lostMessages' | 'stuckSessions' | 'wrongResults' | 'invalidTranscripts',
  string[]
>;

/** What a store and a ledger say of some sessions. */
export interface Audit {
  sessions: number;
  acceptedMessages: number;
  unsafeEffects: number;
  /** Calls that a kill or a freeze caught between "started" and their result. */
  uncertainCalls: number;
  faults: Faults;
}

/** Holds what the store says of sessions that should be finished against what really happened. */
export async function audit(store: Store, ledger: Ledger, sessionIds: readonly string[]): Promise<Audit> {
  const agent = createAgent({ ...shop(ledger, 0), store });
  const counts = { sessions: sessionIds.length, acceptedMessages: 0, unsafeEffects: 0, uncertainCalls: 0 };
  const faults: Faults = {
    repeatedEffects: [],
    lostMessages: [],
    stuckSessions: [],
    wrongResults: [],
    invalidTranscripts: [],
  };

  for (const id of sessionIds) {
    const session = agent.session(id);
    const [info, inbox, messages, events] = await Promise.all([
      store.info(id),
      store.inbox(id),
      session.messages(),
      session.history(),
    ]);
    const [orders, calls, effects] = [ordersIn(messages), callsIn(messages), ledger.read(id, 'effect')];

    if (
      info?.status !== 'done' ||
      info.lease ||
      inbox.length > 0 ||
      calls.length !== orders.length * STEPS.flat().length
    ) {
      faults.stuckSessions.push(
        `${id} is ${info?.status} after ${calls.length} calls, with ${inbox.length} in its inbox`,
      );
    }
    if (ledger.read(id, 'invalid_transcript').length > 0) faults.invalidTranscripts.push(id);

    for (const { order } of ledger.read(id, 'accepted')) {
      const copies = orders.filter((each) => each === order).length;
      if (copies !== 1) faults.lostMessages.push(`${order} arrived ${copies} times`);
      counts.acceptedMessages++;
    }

    for (const { tool, order, results } of calls) {
      const runs = effects.filter((effect) => effect.tool === tool && effect.order === order);
      const unsafe = UNSAFE_TOOLS.includes(tool);
      // A safe tool may run again, but only under the same key.
      const distinct = unsafe ? runs.length : new Set(runs.map(({ key }) => key)).size;
      const what = `${tool} of ${String(order)} ran ${runs.length} times`;

      if (distinct > 1) faults.repeatedEffects.push(what);
      if (results.length !== 1 || (results[0] === 'success' && runs.length === 0)) {
        faults.wrongResults.push(`${what}, with results [${results.join()}]`);
      }
      if (unsafe) counts.unsafeEffects += runs.length;
    }
    counts.uncertainCalls += events.filter(
      (event) => event.type === 'approval_required' && event.kind === 'uncertain',
    ).length;
  }

  await agent.close();
  return { ...counts, faults };
}
