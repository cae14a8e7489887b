import { createInspector } from '@statelyai/inspect';
import type { InspectionEvent } from 'xstate';
import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import { guardedApp } from '../server/guarded-app.ts';
import { checkToken, newToken, tokenFragment } from '../server/guards.ts';
import { listen } from '../server/listen.ts';
import { portSchema, tokenSchema } from '../server/options.ts';
import { Outlet, SSE_HEADERS } from '../server/outlet.ts';
import { sleep } from '../session/lease.ts';
import { Backlog } from './backlog.ts';
import { relayPage } from './page.ts';
import { redacted } from './redact.ts';

/** The options of `startInspector`. */
export interface InspectorOptions {
  /** A free one by default. The relay listens on 127.0.0.1 only. */
  port?: number;
  /** A generated one by default. */
  token?: string;
  /** With false, Stately's page gets every context and event whole, messages included. */
  redact?: boolean;
  /** How many events are kept for a page that opens late. 5,000 by default. */
  backlog?: number;
  /** The page to embed. `https://stately.ai/inspect` by default. */
  page?: string;
}

/** A running relay. It keeps the process alive until it is closed. */
export interface Inspector {
  /** The page to open, with the token in its fragment. */
  url: string;
  /** For the `inspect` option of `createAgent` or `createActor`. */
  inspect: (event: InspectionEvent) => void;
  close: () => Promise<void>;
}

const optionsSchema = z.strictObject({
  port: portSchema,
  token: tokenSchema.default(newToken),
  redact: z.boolean().default(true),
  backlog: z.int().min(100).max(1_000_000).default(5000),
  page: z.url({ protocol: /^https?$/ }).default('https://stately.ai/inspect'),
});

/** Starts a loopback relay whose page shows actors of this process in Stately's inspector. */
export async function startRelay(options: InspectorOptions): Promise<Inspector> {
  const settings = parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid inspector options');
  const backlog = new Backlog(settings.backlog);
  const outlets = new Set<Outlet>();
  let closed = false;

  async function pump(outlet: Outlet): Promise<void> {
    outlets.add(outlet);
    outlet.write(': open\n\n');
    for await (const text of backlog.read(outlet.ended.signal)) {
      outlet.write(text);
      if (outlet.full) await outlet.room();
    }
    outlets.delete(outlet);
    outlet.end();
  }

  const app = guardedApp({ onWarning: (message) => console.warn(`agentchart inspector: ${message}`) });
  // A connection that is kept alive is still served while the relay closes.
  app.get('/', () => (closed ? new Response(null, { status: 503 }) : relayPage(new URL(settings.page))));
  app.get('/events', ({ req }) => {
    checkToken(req.raw, settings.token);
    const outlet = new Outlet(req.raw);
    void pump(outlet);
    return new Response(outlet.body, { headers: SSE_HEADERS });
  });
  const listener = await listen(app.fetch, { host: '127.0.0.1', port: settings.port });

  const library = createInspector({
    send(event) {
      try {
        backlog.add(event);
      } catch {
        // Unredacted, an event can hold a cycle. That must not bring down the program that is being watched.
      }
    },
  });
  const whole = (event: InspectionEvent): void => library.inspect.next?.(event);
  const take = settings.redact ? redacted(whole) : whole;

  return {
    url: `${listener.url}/${tokenFragment(settings.token)}`,
    inspect: (event) => (closed ? undefined : take(event)),
    async close() {
      closed = true;
      await sleep(1); // The library hands each event over on a timer.
      await sleep(1); // And readers take it in a later turn.
      for (const outlet of outlets) outlet.end();
      await listener.close();
    },
  };
}
