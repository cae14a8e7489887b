import { z } from 'zod';

/** Opaque data that a provider needs back, such as a signature. Only the adapter that wrote it reads it. */
export const metaSchema = z.record(z.string(), z.unknown());

/** Plain text. */
export const textBlockSchema = z.object({
  type: z.literal('text'),
  text: z.string(),
  meta: metaSchema.optional(),
});
export type TextBlock = z.infer<typeof textBlockSchema>;

const imageBlockSchema = z.object({
  type: z.literal('image'),
  mediaType: z.string().regex(/^image\/[\w.+-]+$/),
  /** Base64. */
  data: z.string(),
});
export type ImageBlock = z.infer<typeof imageBlockSchema>;

/** The kinds of image that every provider takes. */
export const IMAGE_TYPES: ReadonlySet<string> = new Set([
  'image/png',
  'image/jpeg',
  'image/gif',
  'image/webp',
]);

/** What people and tools can put in a conversation. */
export const contentBlockSchema = z.discriminatedUnion('type', [textBlockSchema, imageBlockSchema]);
export type ContentBlock = z.infer<typeof contentBlockSchema>;

/** A model's thinking. */
export const reasoningBlockSchema = z.object({
  type: z.literal('reasoning'),
  text: z.string(),
  meta: metaSchema.optional(),
});
export type ReasoningBlock = z.infer<typeof reasoningBlockSchema>;

const toolCallBlockSchema = z.object({
  type: z.literal('tool_call'),
  /** The engine's own id: unique everywhere, and valid on every wire. */
  id: z.string(),
  /** The provider's id, kept only if no other call in the conversation has it. */
  providerId: z.string().optional(),
  name: z.string(),
  /** Always an object. It is empty when the model's arguments could not be parsed. */
  input: z.record(z.string(), z.unknown()),
  meta: metaSchema.optional(),
});
export type ToolCallBlock = z.infer<typeof toolCallBlockSchema>;

/** A message from the person or, when `hint` is set, from the engine. */
const userMessageSchema = z.object({
  id: z.string(),
  role: z.literal('user'),
  content: z.array(contentBlockSchema),
  hint: z.literal(true).optional(),
});
export type UserMessage = z.infer<typeof userMessageSchema>;

/** One response of a model. */
export const assistantMessageSchema = z.object({
  id: z.string(),
  role: z.literal('assistant'),
  content: z.array(
    z.discriminatedUnion('type', [textBlockSchema, reasoningBlockSchema, toolCallBlockSchema]),
  ),
  /** Who wrote it, and under which `ModelRequest.prefix`. Adapters replay `meta` only to its author. */
  origin: z.object({ provider: z.string(), model: z.string(), prefix: z.string() }).optional(),
});
export type AssistantMessage = z.infer<typeof assistantMessageSchema>;

/** How a tool call ended. */
export const resultStatusSchema = z.enum(['success', 'error', 'denied', 'interrupted']);
export type ResultStatus = z.infer<typeof resultStatusSchema>;

/** The result of one call. A step's results follow its assistant message, in call order, and are never empty. */
const toolMessageSchema = z.object({
  id: z.string(),
  role: z.literal('tool'),
  toolCallId: z.string(),
  /** The same as on the call. */
  providerId: z.string().optional(),
  tool: z.string(),
  status: resultStatusSchema,
  content: z.array(contentBlockSchema),
});
export type ToolMessage = z.infer<typeof toolMessageSchema>;

/** One entry of a conversation. Messages never change, so their identity is a safe cache key. */
export const messageSchema = z.discriminatedUnion('role', [
  userMessageSchema,
  assistantMessageSchema,
  toolMessageSchema,
]);
export type Message = z.infer<typeof messageSchema>;

/** Text or blocks, as a list of blocks. */
export function toBlocks(content: string | readonly ContentBlock[]): ContentBlock[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : [...content];
}

/** Whether any of the blocks is an image. */
export function hasImage(blocks: readonly { type: string }[]): boolean {
  return blocks.some((block) => block.type === 'image');
}

/** The text of the blocks of one type, joined. */
export function textOf(
  blocks: readonly { type: string; text?: string }[],
  type: 'text' | 'reasoning' = 'text',
): string {
  let text = '';
  for (const block of blocks) if (block.type === type) text += block.text;
  return text;
}

/** Content for display: one block a line, with a placeholder for each image. */
export function describeContent(blocks: readonly ContentBlock[]): string {
  return blocks.map((block) => (block.type === 'text' ? block.text : `[${block.mediaType}]`)).join('\n');
}
