import { z } from 'zod';

const count = z.number().nullable();

/** Token counts, each null when the provider did not report it. */
export const usageSchema = z.object({
  /** Cached tokens included. */
  inputTokens: count,
  /** Reasoning included. */
  outputTokens: count,
  cacheReadTokens: count,
  cacheCreationTokens: count,
});
export type Usage = z.infer<typeof usageSchema>;

/** Usage of which nothing is known. */
export const NO_USAGE: Usage = Object.freeze({
  inputTokens: null,
  outputTokens: null,
  cacheReadTokens: null,
  cacheCreationTokens: null,
});

function add(a: number | null, b: number | null): number | null {
  return a === null ? b : a + (b ?? 0);
}

/** The sum of two usages. A count stays null only if both lack it. */
export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: add(a.inputTokens, b.inputTokens),
    outputTokens: add(a.outputTokens, b.outputTokens),
    cacheReadTokens: add(a.cacheReadTokens, b.cacheReadTokens),
    cacheCreationTokens: add(a.cacheCreationTokens, b.cacheCreationTokens),
  };
}
