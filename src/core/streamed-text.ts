const BATCH = 256;

/**
 * Text that arrives in small pieces. With `+=` each piece would stay in memory as two objects, some 50 bytes
 * for a word, until something reads the whole; here they are joined while they are young.
 */
export class StreamedText {
  #joined = '';
  readonly #pieces: string[] = [];

  add(piece: string): void {
    if (this.#pieces.push(piece) === BATCH) this.toString();
  }

  toString(): string {
    this.#joined += this.#pieces.join('');
    this.#pieces.length = 0;
    return this.#joined;
  }
}
