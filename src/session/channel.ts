/** A queue that one reader iterates. Written by hand because a generator costs several promises a token. */
export class Channel<T> implements AsyncIterableIterator<T> {
  #items: T[] = [];
  #head = 0;
  #readers: { resolve: (result: IteratorResult<T>) => void; reject: (error: unknown) => void }[] = [];
  #end: { error?: unknown } | undefined;

  /** How many items wait to be read. */
  get size(): number {
    return this.#items.length - this.#head;
  }

  push(item: T): void {
    if (this.#end) return;
    const reader = this.#readers.shift();
    if (reader) reader.resolve({ value: item, done: false });
    else this.#items.push(item);
  }

  /** Keeps only the waiting items that pass the test. */
  retain(test: (item: T) => boolean): void {
    this.#items = this.#items.slice(this.#head).filter(test);
    this.#head = 0;
  }

  /** Ends the stream after what waits, with an error if one is given. */
  end(ending: { error?: unknown } = {}): void {
    this.#end ??= ending;
    for (const { resolve, reject } of this.#readers.splice(0)) this.next().then(resolve, reject);
  }

  next(): Promise<IteratorResult<T>> {
    if (this.size > 0) {
      const value = this.#items[this.#head++] as T; // Within bounds.
      if (this.size === 0) this.#clear();
      return Promise.resolve({ value, done: false });
    }
    if (!this.#end) return new Promise((resolve, reject) => this.#readers.push({ resolve, reject }));
    return 'error' in this.#end
      ? Promise.reject(this.#end.error)
      : Promise.resolve({ value: undefined, done: true });
  }

  /** The reader has left, so nothing more is kept. */
  return(): Promise<IteratorResult<T>> {
    this.#clear();
    this.#end = undefined;
    this.end();
    return this.next();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #clear(): void {
    this.#items = [];
    this.#head = 0;
  }
}
