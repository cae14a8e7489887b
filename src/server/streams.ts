import { AgentError } from '../core/errors.ts';
import type { Caller } from './caller.ts';
import { describeFailure, Refusal } from './errors.ts';
import type { Settings } from './options.ts';
import { Outlet, SSE_HEADERS } from './outlet.ts';

/** A reader that takes nothing for this many keep-alive periods is let go. It can resume. */
const MAX_STALLS = 4;

/** What a stream carries: items until `signal` aborts, and the frames for each. */
export interface Feed<Item> {
  items(signal: AbortSignal): AsyncIterable<Item>;
  encode(item: Item): string;
  /** The last frames, after a failure. */
  failed?(error: { code: string; message: string }): string;
}

/** The open event streams of one handler. Ending one never touches a run. */
export class Streams {
  readonly #settings: Settings;
  /** The session that each one shows. */
  readonly #open = new Map<Outlet, string>();

  constructor(settings: Settings) {
    this.#settings = settings;
    settings.signal?.addEventListener('abort', () => this.end(), { once: true });
  }

  /** Throws unless another stream may be opened. */
  checkRoom(): void {
    const { maxStreams, signal } = this.#settings;
    if (signal?.aborted) throw new AgentError('closed', 'The server is closing');
    if (this.#open.size >= maxStreams) {
      throw new Refusal('too_many_streams', `${maxStreams} event streams are already open`);
    }
  }

  /** Streams a feed about a session, for as long as the caller reads it and may. */
  respond<Item>(caller: Caller, sessionId: string, feed: Feed<Item>): Response {
    this.checkRoom();
    if (caller.request.method === 'HEAD') return new Response(null, { headers: SSE_HEADERS });

    const outlet = new Outlet(caller.request);
    void this.#pump(outlet, caller, sessionId, feed);
    return new Response(outlet.body, { headers: SSE_HEADERS });
  }

  /** Ends the streams of one session, or of all. */
  end(sessionId?: string): void {
    for (const [outlet, id] of this.#open) if (sessionId === undefined || id === sessionId) outlet.end();
  }

  async #pump<Item>(outlet: Outlet, caller: Caller, sessionId: string, feed: Feed<Item>): Promise<void> {
    const { signal } = outlet.ended;
    const timer = setInterval(() => {
      if (!outlet.full) outlet.write(': keep-alive\n\n');
      else if (++outlet.stalls >= MAX_STALLS) return outlet.abandon();
      caller.confirm(sessionId).catch(() => outlet.end());
    }, this.#settings.keepAliveMs);

    this.#open.set(outlet, sessionId);
    outlet.write(': open\n\n');
    try {
      for await (const item of feed.items(signal)) {
        if (signal.aborted) break;
        outlet.write(feed.encode(item));
        if (outlet.full) await outlet.room();
      }
    } catch (error) {
      const failure = describeFailure(error, this.#settings.onWarning);
      outlet.write(feed.failed?.(failure) ?? '');
    }

    clearInterval(timer);
    this.#open.delete(outlet);
    outlet.end();
  }
}
