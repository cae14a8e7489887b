import { z } from 'zod';
import { parseOrThrow } from './errors.ts';
import { isRecord } from './json.ts';
import { type ContentBlock, contentBlockSchema, toBlocks } from './messages.ts';
import type { ToolResult } from './tool.ts';

const FULL_RESULT = Symbol.for('agentchart.toolResult');

const resultSchema = z.object({
  content: z.array(contentBlockSchema),
  isError: z.boolean().optional(),
  outcomeUnknown: z.boolean().optional(),
});

/** A private copy of a result that users' code made. Throws for one that the journal could not hold. */
export function checkResult(result: unknown): ToolResult {
  return parseOrThrow(resultSchema, result, 'internal', 'The result is malformed');
}

/** For a tool to return when it needs more than a value: an error without a throw, or an unknown outcome. */
export function toolResult(
  content: string | readonly ContentBlock[],
  flags: Omit<ToolResult, 'content'> = {},
): ToolResult {
  const result = { content: toBlocks(content), ...flags, [FULL_RESULT]: true };
  return result;
}

/** Strict about keys, so that data which merely looks like a block stays data. */
function isBlock(value: unknown): value is ContentBlock {
  if (!isRecord(value)) return false;
  const keys = Object.keys(value).length;
  if (value.type === 'text') return keys === 2 && typeof value.text === 'string';
  if (value.type !== 'image' || keys !== 3) return false;
  return typeof value.data === 'string' && /^image\/[\w.+-]+$/.test(String(value.mediaType));
}

/** Whatever a tool returned or yielded, as a result. Throws if it is data that JSON cannot hold. */
export function toToolResult(value: unknown): ToolResult {
  if (typeof value === 'string') return { content: toBlocks(value) };
  if (value === undefined) return { content: [] };
  if (isRecord(value) && FULL_RESULT in value) return value as unknown as ToolResult; // Branded above.
  if (isBlock(value)) return { content: [{ ...value }] };
  if (Array.isArray(value) && value.length > 0 && value.every(isBlock)) {
    return { content: value.map((block) => ({ ...block })) };
  }

  const json = JSON.stringify(value, (_key, inner: unknown) => {
    if (inner instanceof Map || inner instanceof Set) return [...inner];
    return typeof inner === 'bigint' ? String(inner) : inner;
  });
  return { content: toBlocks(json ?? '') };
}
