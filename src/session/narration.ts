/** The arguments that a `narrated` tool gains. */
export const NARRATION_PROPERTIES = {
  summary: { type: 'string', description: 'A label for this call, in three or four words.' },
  communication: { type: 'string', description: 'A short note to the user on what you are doing and why.' },
};

/** Past this length a note is repeated only when it has grown by a share, which keeps the total linear. */
const EAGER_LENGTH = 1000;
const GROWTH = 1.125;

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f' };

/** Reads the top-level `communication` out of JSON arguments while they stream, each character once. */
export class CommunicationReader {
  #depth = 0;
  #expectingKey = false;
  #string: 'key' | 'note' | 'other' | undefined;
  /** What has come of an escape sequence after its backslash. */
  #escape: string | undefined;
  #key = '';
  #note = '';
  #shown = 0;
  #complete = false;

  /** Takes more of the arguments. Returns the note so far when there is enough that is new to show. */
  push(delta: string): string | undefined {
    if (this.#complete) return undefined;
    for (const char of delta) {
      if (this.#string) this.#insideString(char);
      else if (!this.#complete) this.#outsideString(char);
    }

    const { length } = this.#note;
    const due = this.#complete || length <= EAGER_LENGTH || length >= this.#shown * GROWTH;
    if (!due || length === this.#shown) return undefined;
    this.#shown = length;
    return this.#note.replace(/[\uD800-\uDBFF]$/, '');
  }

  #outsideString(char: string): void {
    if (char === '{' || char === '[') this.#depth++;
    if (char === '}' || char === ']') this.#depth--;
    if (char !== '"') {
      if (this.#depth === 1 && (char === '{' || char === ',')) this.#expectingKey = true;
      return;
    }

    if (this.#depth !== 1) this.#string = 'other';
    else if (this.#expectingKey) this.#string = 'key';
    else this.#string = this.#key === 'communication' ? 'note' : 'other';
    if (this.#string === 'key') this.#key = '';
    this.#expectingKey = false;
  }

  #insideString(char: string): void {
    if (this.#escape !== undefined) return this.#unescape(this.#escape + char);
    if (char === '\\') {
      this.#escape = '';
    } else if (char === '"') {
      this.#complete = this.#string === 'note';
      this.#string = undefined;
    } else {
      this.#append(char);
    }
  }

  #unescape(sequence: string): void {
    const unicode = sequence.startsWith('u');
    this.#escape = unicode && sequence.length < 5 ? sequence : undefined;
    if (this.#escape !== undefined) return;
    this.#append(
      unicode ? String.fromCharCode(Number.parseInt(sequence.slice(1), 16)) : (ESCAPES[sequence] ?? sequence),
    );
  }

  #append(text: string): void {
    if (this.#string === 'key') this.#key += text;
    if (this.#string === 'note') this.#note += text;
  }
}
