// The person at the other end, whether they reach a session in their own process or over HTTP.
import type { Command } from '../../src/core/commands.ts';
import type { Answer, Answers, PendingRequest } from '../../src/core/requests.ts';
import type { Ledger } from './ledger.ts';
import { orderOf } from './shop.ts';

/** Places a session's two orders, the second while the first runs. One that was accepted is never sent again. */
export async function placeOrders(
  ledger: Ledger,
  sessionId: string,
  submit: (command: Command, key: string) => Promise<unknown>,
): Promise<void> {
  for (const number of [1, 2]) {
    const order = orderOf(sessionId, number);
    if (ledger.read(sessionId, 'accepted').some((entry) => entry.order === order)) continue;

    const steers = number === 2 && /[13579]$/.test(sessionId);
    await submit(
      steers ? { type: 'steer', text: order } : { type: 'send', message: order },
      `order-${number}`,
    );
    ledger.add(sessionId, { type: 'accepted', order });
  }
}

/** Approves what asks. An uncertain call is looked up, and never run again: its process may only be frozen. */
export function answersTo(ledger: Ledger, sessionId: string, pending: readonly PendingRequest[]): Answers {
  function answerTo({ kind, idempotencyKey }: PendingRequest): Answer {
    if (kind !== 'uncertain') return { type: 'approve' };
    const happened = ledger.read(sessionId, 'effect').some(({ key }) => key === idempotencyKey);
    return happened ? { type: 'result', output: 'ok' } : { type: 'deny' };
  }
  return Object.fromEntries(pending.map((request) => [request.id, answerTo(request)]));
}
