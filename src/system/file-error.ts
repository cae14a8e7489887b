import { messageOf } from '../core/errors.ts';

/** The cause in a file system error, without the code and path that Node puts around it. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*/s, '$1');
}
