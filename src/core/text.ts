/** Cuts the middle out of text longer than `limit` characters. The result is well formed. */
export function keepHeadAndTail(text: string, limit: number, note = ''): string {
  if (text.length <= limit) return text;

  const half = Math.floor(limit / 2);
  const head = text.slice(0, half).replace(/[\uD800-\uDBFF]$/, '');
  const tail = text.slice(text.length - half).replace(/^[\uDC00-\uDFFF]/, '');
  const omitted = text.length - head.length - tail.length;
  return `${head}\n[… ${omitted} characters omitted${note && `. ${note}`} …]\n${tail}`;
}

/** A short, stable, non-cryptographic digest (32-bit FNV-1a). */
export function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 0).toString(36);
}
