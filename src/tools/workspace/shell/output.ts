import { StringDecoder } from 'node:string_decoder';

const MAX_OUTPUT_LENGTH = 30_000;
const MAX_PROGRESS_LENGTH = 4000;
const PROGRESS_INTERVAL_MS = 100;

/** The two ends of a text that arrives in pieces and may be too long to hold. */
class HeadAndTail {
  readonly #half: number;
  #head = '';
  #tail = '';
  #length = 0;

  constructor(limit: number) {
    this.#half = limit / 2;
  }

  add(text: string): void {
    const room = this.#half - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 2 * this.#half) this.#tail = this.#tail.slice(-this.#half);
    this.#length += text.length;
  }

  text(): string {
    const tail = this.#tail.slice(-this.#half);
    const omitted = this.#length - this.#head.length - tail.length;
    if (omitted === 0) return this.#head + tail;
    return `${this.#head}\n[… ${omitted} characters omitted …]\n${tail}`.toWellFormed();
  }
}

/** Collects what a command prints, in bounded memory, and passes it on as progress at a bounded rate. */
export class CommandOutput {
  readonly #decoder = new StringDecoder('utf8');
  readonly #whole = new HeadAndTail(MAX_OUTPUT_LENGTH);
  readonly #progress: (text: string) => void;
  #unsent = new HeadAndTail(MAX_PROGRESS_LENGTH);
  #timer: NodeJS.Timeout | undefined;

  constructor(progress: (text: string) => void) {
    this.#progress = progress;
  }

  add(chunk: Uint8Array): void {
    const text = this.#decoder.write(chunk);
    this.#whole.add(text);
    this.#unsent.add(text);
    if (!this.#timer) this.#send();
  }

  /** Sends the last progress, and returns the text for the model. */
  end(): string {
    clearTimeout(this.#timer);
    this.#send();
    clearTimeout(this.#timer);
    return this.#whole.text() + this.#decoder.end();
  }

  #send(): void {
    const text = this.#unsent.text();
    this.#timer = text ? setTimeout(() => this.#send(), PROGRESS_INTERVAL_MS) : undefined;
    this.#unsent = new HeadAndTail(MAX_PROGRESS_LENGTH);
    if (text) this.#progress(text);
  }
}
