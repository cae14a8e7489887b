import { hasImage, type Message, toBlocks } from '../core/messages.ts';
import { rangeTokens, textTokens } from './tokens.ts';

/** A conversation, and how much of it the model still sees. */
export interface Conversation {
  messages: readonly Message[];
  view: { from: number; summary?: string | undefined };
  measured: { tokens: number; messages: number };
}

/** Old images are dropped in batches, so that requests stay append-only in between. */
const MAX_IMAGES = 20;
const IMAGE_BATCH = 10;

const openings = new WeakMap<Conversation['view'], Message>();
const withoutImages = new WeakMap<Message, Message>();

function openingOf(view: Conversation['view']): Message {
  let opening = openings.get(view);
  if (!opening) {
    const text = view.summary
      ? `The earlier part of this conversation was replaced by this summary:\n\n${view.summary}`
      : 'The earlier part of this conversation was removed to save space.';
    opening = { id: `summary:${view.from}`, role: 'user', content: toBlocks(text), hint: true };
    openings.set(view, opening);
  }
  return opening;
}

function dropImages(message: Message): Message {
  if (message.role === 'assistant') return message;
  const placeholder = { type: 'text', text: '[An older image was removed to save space.]' } as const;
  const dropped = withoutImages.get(message) ?? {
    ...message,
    content: message.content.map((block) => (block.type === 'image' ? placeholder : block)),
  };
  withoutImages.set(message, dropped);
  return dropped;
}

/** The messages for a request. `generation` changes whenever they stop extending those of earlier requests. */
export function visibleMessages({ messages, view }: Conversation): {
  messages: Message[];
  generation: string;
} {
  let visible = messages.slice(view.from);
  if (view.from > 0) visible.unshift(openingOf(view));

  const pictured = visible.filter(({ content }) => hasImage(content));
  const dropCount = Math.max(0, Math.ceil((pictured.length - MAX_IMAGES) / IMAGE_BATCH) * IMAGE_BATCH);
  if (dropCount > 0) {
    const old = new Set(pictured.slice(0, dropCount));
    visible = visible.map((message) => (old.has(message) ? dropImages(message) : message));
  }
  return { messages: visible, generation: `${view.from}.${dropCount}` };
}

/**
 * The size of the next request: the last measurement plus an estimate of what came since. `overhead`, the
 * instructions and tools, counts only while there is no measurement, which would include it.
 */
export function requestTokens({ messages, view, measured }: Conversation, overhead = 0): number {
  const base = measured.tokens || overhead + textTokens(view.summary ?? '');
  return base + rangeTokens(messages, measured.messages);
}
