import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import { sessionStatusSchema } from '../core/store.ts';

const position = z.int().nonnegative();

function some(shape: z.ZodRawShape): z.ZodType {
  return z.lazy(() => z.strictObject(shape).partial().optional());
}

const schemas = {
  close: some({ drain: z.boolean() }),
  sessions: some({
    status: sessionStatusSchema,
    limit: z.int().positive(),
    after: z.object({ id: z.string(), updatedAt: z.number() }),
  }),
  submit: some({ key: z.string() }),
  history: some({ after: position }),
  events: some({ after: position, signal: z.instanceof(AbortSignal) }),
  fork: some({ at: z.string(), id: z.string() }),
};

/** Returns a method's options, or throws `invalid_input` for one that is misspelt or out of range. */
export function optionsOf<Options>(method: keyof typeof schemas, options: Options): Options {
  parseOrThrow(schemas[method], options, 'invalid_input', `Invalid options for ${method}()`);
  return options;
}
