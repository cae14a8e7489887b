import { createHash } from 'node:crypto';
import type { ToolState } from '../../../core/tool.ts';

/** What an agent knows of a file. It is journalled, so it is small. */
export interface Knowledge {
  /** Of the file's content. Times and sizes can stay the same across a change. */
  hash: string;
  /** How many lines from the top the model has seen in full. */
  seen: number | 'all';
}

/** A digest of a file's content. */
export function hashOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('base64url').slice(0, 22);
}

/** What was known of the file at a real path when it was last read or written. */
export function recall(state: ToolState, path: string): Knowledge | undefined {
  return state.get(`file:${path}`) as Knowledge | undefined; // Only `remember` writes this key.
}

/** Saves knowledge with the result of the call. */
export function remember(state: ToolState, path: string, knowledge: Knowledge): void {
  state.set(`file:${path}`, knowledge);
}
