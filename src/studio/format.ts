const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

/** A count in few characters, such as `12.4K`. */
export function formatCount(count: number): string {
  return compact.format(count);
}

/** A length of time in its largest unit. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`;
  return ms < 86_400_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} d`;
}

/** How long ago a time was. */
export function formatAge(at: number, now: number): string {
  return now - at < 60_000 ? 'now' : formatDuration(now - at);
}

/** Indented JSON. */
export function formatJson(value: unknown): string {
  return JSON.stringify(value, undefined, 2) ?? '';
}

function formatValue(value: unknown): string {
  if (typeof value === 'string') return value.slice(0, 200);
  if (!Array.isArray(value)) return JSON.stringify(value).slice(0, 200);
  if (value.some((item) => typeof item === 'object')) return `(${value.length})`;
  return value.slice(0, 20).map(formatValue).join(', ');
}

/** A call's first arguments by name, each short enough for one line. */
export function formatArguments(input: unknown): [name: string, value: string][] {
  return Object.entries(input ?? {})
    .slice(0, 8)
    .map(([name, value]) => [name, formatValue(value)]);
}

/** Spells out characters that are invisible or reorder text, so that what is approved is what was read. */
export function revealControls(text: string): string {
  return text.replace(
    /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}
