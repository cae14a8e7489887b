import { AgentError } from '../core/errors.ts';
import type { Caller } from './caller.ts';
import { describeFailure, Refusal } from './errors.ts';
import type { Settings } from './options.ts';

/** What may wait for one reader. Past this no more events are taken until it has read. */
const MAX_BUFFERED = 64 * 1024;
/** A reader that takes nothing for this many keep-alive periods is let go. It can resume. */
const MAX_STALLS = 4;

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

const encoder = new TextEncoder();

/** One server-sent event. JSON holds no line break, so no text can end the frame early. */
export function frame(data: unknown, id?: string): string {
  return `${id === undefined ? '' : `id: ${id}\n`}data: ${JSON.stringify(data)}\n\n`;
}

/** What a stream carries: items until `signal` aborts, and the frames for each. */
export interface Feed<Item> {
  items(signal: AbortSignal): AsyncIterable<Item>;
  encode(item: Item): string;
  /** The last frames, after a failure. */
  failed?(error: { code: string; message: string }): string;
}

/** A response body that joins what is written in one turn of the event loop into one chunk. */
class Outlet {
  readonly body: ReadableStream<Uint8Array>;
  readonly ended = new AbortController();
  /** Keep-alive periods since the reader last had room. */
  stalls = 0;

  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #text = '';
  #wake = (): void => {};

  constructor() {
    this.body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => void (this.#controller = controller),
        pull: () => this.#wake(),
        cancel: () => this.#stop(),
      },
      new ByteLengthQueuingStrategy({ highWaterMark: MAX_BUFFERED }),
    );
  }

  get full(): boolean {
    return (this.#controller.desiredSize ?? 0) <= 0 && !this.ended.signal.aborted;
  }

  write(text: string): void {
    if (!this.#text && text) setImmediate(this.#flush);
    this.#text += text;
    if (this.#text.length >= MAX_BUFFERED) this.#flush();
  }

  /** Resolves when the reader has made room, or the stream has ended. */
  async room(): Promise<void> {
    await new Promise<void>((resolve) => (this.#wake = resolve));
    this.stalls = 0;
  }

  end(): void {
    if (this.ended.signal.aborted) return;
    this.#flush();
    this.#controller.close();
    this.#stop();
  }

  readonly #flush = (): void => {
    if (this.#text && !this.ended.signal.aborted) this.#controller.enqueue(encoder.encode(this.#text));
    this.#text = '';
  };

  #stop(): void {
    this.ended.abort();
    this.#wake();
  }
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
    if (caller.request.method === 'HEAD') return new Response(null, { headers: HEADERS });

    const outlet = new Outlet();
    const end = (): void => outlet.end();
    const timer = setInterval(() => {
      if (!outlet.full) outlet.write(': keep-alive\n\n');
      else if (++outlet.stalls >= MAX_STALLS) return end();
      caller.confirm(sessionId).catch(end);
    }, this.#settings.keepAliveMs);

    this.#open.set(outlet, sessionId);
    outlet.ended.signal.addEventListener('abort', () => {
      clearInterval(timer);
      this.#open.delete(outlet);
    });

    // A client that left while the request was being checked never cancels the body.
    if (caller.request.signal.aborted) end();
    else caller.request.signal.addEventListener('abort', end, { signal: outlet.ended.signal });

    outlet.write(': open\n\n');
    void this.#pump(outlet, feed);
    return new Response(outlet.body, { headers: HEADERS });
  }

  /** Ends the streams of one session, or of all. */
  end(sessionId?: string): void {
    for (const [outlet, id] of this.#open) if (sessionId === undefined || id === sessionId) outlet.end();
  }

  async #pump<Item>(outlet: Outlet, feed: Feed<Item>): Promise<void> {
    const { signal } = outlet.ended;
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
    outlet.end();
  }
}
