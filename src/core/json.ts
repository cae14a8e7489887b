/** How deeply tool input and output may nest. */
export const MAX_JSON_DEPTH = 128;

/** A type as it comes back from JSON, where a `Date` is a string. */
export type AsJson<T> = T extends { toJSON(): infer Json }
  ? Json
  : T extends object
    ? { [Key in keyof T]: AsJson<T[Key]> }
    : T;

/** Whether a value is an object with keys, not an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether parsed JSON nests deeper than the engine accepts. */
export function nestsTooDeeply(value: unknown, room = MAX_JSON_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => nestsTooDeeply(inner, room - 1));
}

/** JSON text in which equal values are equal strings, whatever their key order. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) => {
    if (typeof inner === 'bigint') return String(inner);
    if (!isRecord(inner)) return inner;
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** A private copy of a value, as it would come back from a store. */
export function viaJson<T>(value: T): T {
  const text: string | undefined = JSON.stringify(value);
  return text === undefined ? (undefined as T) : JSON.parse(text);
}

/** The same for data that is already plain JSON. It shares the strings, so it is several times cheaper. */
export function copyJson<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T; // An array of the same items.

  const copy: Partial<T> = {};
  for (const key in value) {
    if (key === '__proto__') return viaJson(value); // Assigning that key would set the prototype.
    if (value[key] !== undefined) copy[key] = copyJson(value[key]);
  }
  return copy as T; // It lacks only what was undefined.
}
