import type { Message } from '../core/messages.ts';

/** What an image is taken to cost. */
const IMAGE_TOKENS = 2000;

/** Roles, ids and separators. */
const MESSAGE_OVERHEAD = 8;

/** Bytes of UTF-8 for each token, about. */
export const BYTES_PER_TOKEN = 4;

const encoder = new TextEncoder();
const estimates = new WeakMap<Message, number>();

/** A rough size in tokens. It counts bytes, so that it holds for scripts other than Latin too. */
export function textTokens(text: string): number {
  const bytes = /[^ -~\s]/.test(text) ? encoder.encode(text).length : text.length;
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** A rough size in tokens. */
export function messageTokens(message: Message): number {
  let tokens = estimates.get(message);
  if (tokens !== undefined) return tokens;

  tokens = MESSAGE_OVERHEAD;
  for (const block of message.content) {
    if (block.type === 'image') tokens += IMAGE_TOKENS;
    else if (block.type === 'tool_call') tokens += MESSAGE_OVERHEAD + textTokens(JSON.stringify(block.input));
    else tokens += textTokens(block.text);
  }
  estimates.set(message, tokens);
  return tokens;
}

/** The estimated size of the messages from index `from` up to `to`. */
export function rangeTokens(messages: readonly Message[], from: number, to = messages.length): number {
  return messages.slice(from, to).reduce((sum, message) => sum + messageTokens(message), 0);
}
