const encoder = new TextEncoder();

/** JSON with each lone surrogate replaced, since providers reject the escapes that `stringify` gives them. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\(?:\\|ud[89a-f]..)/g, (escape) => (escape.length === 2 ? escape : '\uFFFD'));
}

/** Text as UTF-8. */
export function encode(text: string): Uint8Array {
  return encoder.encode(text);
}

/** Items of a JSON array, each after a comma, so that runs of them can be joined without being read. */
export function encodeItems(items: readonly unknown[]): Uint8Array {
  return encode(items.map((item) => `,${toJson(item)}`).join(''));
}

/** Remembers a function's result for as long as its argument lives. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const cache = new WeakMap<Key, Value>();
  return (key) => {
    let value = cache.get(key);
    if (value === undefined) cache.set(key, (value = compute(key)));
    return value;
  };
}

/** Remembers a function's latest result, for an argument that seldom changes. */
export function memoizeLast<Value>(compute: (key: string) => Value): (key: string) => Value {
  let last: { key: string; value: Value } | undefined;
  return (key) => {
    if (last?.key !== key) last = { key, value: compute(key) };
    return last.value;
  };
}

/** Fields of a JSON object, each after a comma. */
export function encodeFields(fields: Record<string, unknown>): Uint8Array {
  const json = toJson(fields);
  return encode(json === '{}' ? '' : `,${json.slice(1, -1)}`);
}

const OPENERS = new Set(encode('[{'));
const COMMA = 0x2c;

/**
 * Joins encoded pieces of JSON into one body. A piece's leading comma is dropped when it follows an opening
 * bracket. A request costs one copy of its bytes: nothing in the history is serialised twice.
 */
export function joinJson(pieces: readonly Uint8Array[]): Uint8Array {
  let size = 0;
  for (const piece of pieces) size += piece.length;

  const body = new Uint8Array(size);
  let offset = 0;
  for (const piece of pieces) {
    const bytes = piece[0] === COMMA && OPENERS.has(body[offset - 1] ?? 0) ? piece.subarray(1) : piece;
    body.set(bytes, offset);
    offset += bytes.length;
  }
  return body.subarray(0, offset);
}
