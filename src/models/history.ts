import {
  type AssistantMessage,
  type ContentBlock,
  IMAGE_TYPES,
  type ImageBlock,
  type Message,
} from '../core/messages.ts';
import { memoize } from './json-body.ts';
import type { Replays } from './wire.ts';

/** What stands in for a user's turn where a wire needs one and the history has none. */
export const CONTINUE = 'Continue.';

/** Whether text has anything in it. Providers reject blank text blocks. */
export function hasText(text: string): boolean {
  return /\S/.test(text);
}

/** A user's or a tool's content as every provider accepts it: never empty, with only images that it can read. */
export function sendable(blocks: readonly ContentBlock[], images = true): ContentBlock[] {
  const kept = blocks.flatMap((block): ContentBlock[] => {
    if (block.type === 'text') return hasText(block.text) ? [block] : [];
    if (images && block.data && IMAGE_TYPES.has(block.mediaType)) return [block];
    return [{ type: 'text', text: `[An image (${block.mediaType}) that this model cannot be shown]` }];
  });
  return kept.length > 0 ? kept : [{ type: 'text', text: '(empty)' }];
}

/** The text of blocks, one a line. */
export function linesOf(blocks: readonly ContentBlock[]): string {
  return blocks.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}

/** An image as a `data:` URL. */
export function dataURL(image: ImageBlock): string {
  return `data:${image.mediaType};base64,${image.data}`;
}

/** An assistant's blocks without blank text, and without closing reasoning that led to nothing. */
export function spokenBlocks(message: AssistantMessage): AssistantMessage['content'] {
  const blocks = message.content.filter((block) => block.type !== 'text' || hasText(block.text));
  return blocks.slice(0, blocks.findLastIndex((block) => block.type !== 'reasoning') + 1);
}

/** The id of a call or its result: the provider's if the wire accepts it, or else the engine's. */
export function wireId(id: string, providerId: string | undefined, valid: RegExp): string {
  return providerId !== undefined && valid.test(providerId) ? providerId : id;
}

/** The name of a past call. A model can invent one that its own provider would reject. */
export function wireName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unknown';
}

/** Converts each message once: with its provider data where that may be replayed, and without elsewhere. */
export function messageConverter<Converted>(
  convert: (message: Message, replay: boolean) => Converted,
): (message: Message, replays: Replays) => Converted {
  const replayed = memoize((message: Message) => convert(message, true));
  const plain = memoize((message: Message) => convert(message, false));
  return (message, replays) =>
    message.role === 'assistant' && replays(message) ? replayed(message) : plain(message);
}
