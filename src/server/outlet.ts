/** What may wait for one reader. Past this no more events are taken until it has read. */
const MAX_BUFFERED = 64 * 1024;

/** The headers of an event stream, which proxies must not hold back. */
export const SSE_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

const encoder = new TextEncoder();

/** One server-sent event. JSON holds no line break, so no text can end the frame early. */
export function frame(data: unknown, id?: string): string {
  return `${id === undefined ? '' : `id: ${id}\n`}data: ${JSON.stringify(data)}\n\n`;
}

/** A response body that joins what is written in one turn of the event loop into one chunk. */
export class Outlet {
  readonly body: ReadableStream<Uint8Array>;
  readonly ended = new AbortController();
  /** For its owner to count how long it has been full. Reading resets it. */
  stalls = 0;

  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #text = '';
  #wake = (): void => {};

  constructor({ signal }: Request) {
    this.body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => void (this.#controller = controller),
        pull: () => {
          this.stalls = 0;
          this.#wake();
        },
        cancel: () => this.#stop(),
      },
      new ByteLengthQueuingStrategy({ highWaterMark: MAX_BUFFERED }),
    );

    // A client that left while its request was being checked never cancels the body.
    if (signal.aborted) this.end();
    else signal.addEventListener('abort', () => this.end(), { signal: this.ended.signal });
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
  room(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  end(): void {
    if (this.ended.signal.aborted) return;
    this.#flush();
    this.#controller.close();
    this.#stop();
  }

  /** Ends it without waiting for the reader, whose connection would otherwise stay open for good. */
  abandon(): void {
    this.#controller.error(new Error('The reader of an event stream stopped reading'));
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
