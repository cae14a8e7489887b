import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from '../../src/core/commands.ts';
import type { Store } from '../../src/core/store.ts';
import type { SessionSummary } from '../../src/session/api.ts';
import { answersTo, placeOrders } from './customer.ts';
import type { Ledger } from './ledger.ts';

/** The servers, and how long a customer waits for a session. */
interface Storefront {
  ports: readonly number[];
  token: string;
  store: Store;
  ledger: Ledger;
  patienceMs: number;
}

const POLL_MS = 250;

/** Takes a session to its end, each request at any server. False if it ran out of patience. */
export async function shopOverHttp(
  { ports, token, store, ledger, patienceMs }: Storefront,
  id: string,
): Promise<boolean> {
  const signal = AbortSignal.timeout(patienceMs);
  const pause = (): Promise<void> => sleep(POLL_MS, undefined, { signal });

  /** Repeats a request, under one key, until a server answers it. */
  async function request(
    path: string,
    body?: object,
    key: string = crypto.randomUUID(),
  ): Promise<{ ok: boolean; text: string }> {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      'idempotency-key': key,
    };
    const init = { method: body ? 'POST' : 'GET', body: JSON.stringify(body), headers };

    for (; ; await pause()) {
      const port = ports[Math.floor(Math.random() * ports.length)];
      try {
        const url = `http://127.0.0.1:${port}/api/sessions/${id}${path}`;
        const response = await fetch(url, { ...init, signal });
        const text = await response.text();
        if (response.status < 500) return { ok: response.ok, text };
      } catch {
        // That server is down.
      }
    }
  }

  async function order({ type, ...body }: Command, key: string): Promise<void> {
    const { ok, text } = await request(type === 'steer' ? '/steer' : '/messages', body, key);
    if (!ok) throw new Error(`An order for ${id} was refused: ${text}`);
  }

  async function shop(): Promise<void> {
    await placeOrders(ledger, id, order);

    for (let bothArrived = false; ; await pause()) {
      bothArrived ||= (await store.inbox(id)).length === 0;
      const { status, pending = [] }: Partial<SessionSummary> = JSON.parse((await request('')).text);
      if (bothArrived && status === 'done') return;
      if (pending.length === 0) continue;

      // A double click: the two may reach different servers, and one of them must lose.
      const answers = answersTo(ledger, id, pending);
      await Promise.all([request('/answers', { answers }), request('/answers', { answers })]);
    }
  }

  await shop().catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  return !signal.aborted;
}
