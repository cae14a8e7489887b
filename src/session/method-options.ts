import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import { sessionStatusSchema } from '../core/store.ts';

const position = z.int().nonnegative();

const shapes = {
  close: { drain: z.boolean() },
  sessions: {
    status: sessionStatusSchema,
    limit: z.int().positive(),
    after: z.object({ id: z.string(), updatedAt: z.number() }),
  },
  submit: { key: z.string() },
  history: { after: position },
  events: { after: position, signal: z.instanceof(AbortSignal) },
  fork: { at: z.string(), id: z.string() },
};

const schemas = new Map<string, z.ZodType>();

/** Returns a method's options, or throws `invalid_input` for one that is misspelt or out of range. */
export function optionsOf<Options>(method: keyof typeof shapes, options: Options): Options {
  const schema = schemas.get(method) ?? z.strictObject(shapes[method]).partial().optional();
  schemas.set(method, schema);
  parseOrThrow(schema, options, 'invalid_input', `Invalid options for ${method}()`);
  return options;
}
