/** A random id that is never reused. With a prefix of four letters it fits every provider's 40 characters. */
export function newId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll('-', '')}`;
}
