import { z } from 'zod';

/** The schema of an option that is a function. Unlike `z.function`, it hands the function on unwrapped. */
export function functionSchema<Signature>(): z.ZodType<Signature> {
  return z.custom<Signature>((value) => typeof value === 'function', 'expected a function');
}
