import { z } from 'zod';
import type { ImageBlock, TextBlock } from '../../core/messages.ts';
import type { Rejection } from './wire.ts';

/** What the two OpenAI wires have in common. */
export const format = {
  callIdPrefix: 'call',
  toolNamePattern: /^[a-zA-Z0-9_-]{1,64}$/,
  keepAlive: ': keep-alive\n\n',

  errorBody({ message, status, code }: Rejection): object {
    const type =
      status >= 500 ? 'server_error' : status === 429 ? 'rate_limit_error' : 'invalid_request_error';
    const usual = { 401: 'invalid_api_key', 429: 'rate_limit_exceeded' }[status];
    return { error: { message, type, param: null, code: code ?? usual ?? null } };
  },
};

/** A `data:` URL, decoded. */
export const imageUrlSchema = z
  .string()
  .regex(/^data:image\/[\w.+-]+;base64,/)
  .transform((url): ImageBlock => {
    const mediaType = url.slice('data:'.length, url.indexOf(';'));
    return { type: 'image', mediaType, data: url.slice(url.indexOf(',') + 1) };
  });

/** Content given as a plain string, decoded. */
export const plainTextSchema = z
  .string()
  .transform((text): TextBlock[] => (text ? [{ type: 'text', text }] : []));

/** The fields of a function tool. */
export const functionSchema = z.object({
  name: z.string(),
  description: z.string().default(''),
  parameters: z.record(z.string(), z.unknown()).default({ type: 'object' }),
});

/** The choices that name no tool. */
export const toolModeSchema = z.enum(['auto', 'none', 'required']);
