import { type ContentBlock, describeContent } from '../../core/messages.ts';
import { toToolResult } from '../../core/tool-result.ts';
import type { ToolContext, ToolResult } from '../../core/tool.ts';
import type { PreparedCall } from './prepared.ts';

/** The most that a generator may yield, in characters. Each chunk counts for at least `CHUNK_COST`. */
const MAX_STREAMED = 64 * 1024 * 1024;
const CHUNK_COST = 32;

type AnyGenerator = Generator<unknown, unknown> | AsyncGenerator<unknown, unknown>;

function isGenerator(value: unknown): value is AnyGenerator {
  if (!(value instanceof Object) || !('next' in value)) return false;
  return Symbol.asyncIterator in value || Symbol.iterator in value;
}

/** Strings run together, as pieces of one text. Data goes one value a line. */
function merge(merged: ContentBlock[], chunk: unknown, blocks: readonly ContentBlock[]): void {
  for (const block of blocks) {
    const last = merged.at(-1);
    if (block.type !== 'text' || last?.type !== 'text') merged.push({ ...block });
    else last.text += typeof chunk === 'string' ? block.text : `\n${block.text}`;
  }
}

/** Runs the tool's own code. Only a throw from there says that the call failed. */
async function own<T>(prepared: PreparedCall, work: () => T): Promise<Awaited<T>> {
  prepared.mayHaveActed = true;
  try {
    return await work();
  } catch (error) {
    prepared.mayHaveActed = false;
    throw error;
  }
}

async function drain(
  chunks: AnyGenerator,
  prepared: PreparedCall,
  context: ToolContext,
): Promise<ToolResult> {
  const { partial } = prepared;
  const result: ToolResult = { content: partial };
  let size = 0;
  try {
    for (;;) {
      const { done, value } = await own(prepared, () => chunks.next());
      if (done) return value === undefined ? result : toToolResult(value);

      const chunk = toToolResult(value);
      const text = describeContent(chunk.content);
      merge(partial, value, chunk.content);
      result.isError ||= chunk.isError;
      result.outcomeUnknown ||= chunk.outcomeUnknown;
      context.progress(text);

      context.signal.throwIfAborted();
      size += Math.max(CHUNK_COST, text.length);
      if (size > MAX_STREAMED) throw new Error(`The tool yielded more than ${MAX_STREAMED} characters`);
    }
  } finally {
    await chunks.return?.(undefined);
  }
}

/** Runs `execute`, and turns what it returns or yields into a result. */
export async function outputOf(
  prepared: PreparedCall,
  input: unknown,
  context: ToolContext,
): Promise<ToolResult> {
  const value = await own(prepared, () => prepared.tool.execute?.(input, context));
  return isGenerator(value) ? drain(value, prepared, context) : toToolResult(value);
}
