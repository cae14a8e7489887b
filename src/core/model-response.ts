import { z } from 'zod';
import { parseOrThrow } from './errors.ts';
import { metaSchema, reasoningBlockSchema, textBlockSchema } from './messages.ts';
import type { ModelResponse } from './model.ts';

const rawCallSchema = z.object({
  type: z.literal('tool_call'),
  providerId: z.string().optional(),
  name: z.string(),
  arguments: z.string(),
  meta: metaSchema.optional(),
});

const count = z.number().nullable().default(null);

const responseSchema = z.object({
  content: z.array(z.discriminatedUnion('type', [textBlockSchema, reasoningBlockSchema, rawCallSchema])),
  finish: z.enum(['stop', 'length', 'refusal', 'pause']),
  usage: z
    .object({ inputTokens: count, outputTokens: count, cacheReadTokens: count, cacheCreationTokens: count })
    .prefault({}),
  id: z.string().optional(),
});

/** A response as the journal can hold it, with null for usage that is left out. */
export function checkResponse(response: unknown): ModelResponse {
  return parseOrThrow(responseSchema, response, 'model_rejected', "The model's response is malformed");
}
