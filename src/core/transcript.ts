import type { Message } from './messages.ts';

/**
 * What is wrong with the pairing of calls and results, if anything: each call's result must follow its
 * message directly, in call order. The calls in `open` may lack results, at the very end.
 */
export function transcriptProblem(
  messages: readonly Message[],
  open: readonly string[] = [],
): string | undefined {
  let awaited: string[] = [];

  for (const message of messages) {
    if (message.role === 'tool') {
      if (awaited.shift() !== message.toolCallId)
        return `the result of ${message.toolCallId} follows no such call`;
      continue;
    }
    if (awaited.length > 0) break;
    if (message.content.length === 0) return `message ${message.id} is empty`;
    awaited = message.content.flatMap((block) => (block.type === 'tool_call' ? [block.id] : []));
  }

  if (awaited.join() === open.join()) return undefined;
  return awaited.length > 0 ? `call ${awaited[0]} has no result` : `call ${open[0]} is in no message`;
}
