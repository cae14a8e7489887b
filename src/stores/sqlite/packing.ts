import { constants, deflateSync, inflateSync } from 'node:zlib';

/** Once a session's latest appends add up to this many characters, they are packed into one row. */
export const PACK_FROM = 64 * 1024;
/** A larger append stays as it is: compressing it would hold up every other session. */
export const PACK_UP_TO = 1024 * 1024;

/** Joins JSON arrays into one, compressed. Small rows waste part of each page, and repeat their keys and ids. */
export function pack(batches: readonly string[]): Buffer {
  const records = batches.map((batch) => batch.slice(1, -1));
  return deflateSync(`[${records.join(',')}]`, { level: constants.Z_BEST_SPEED });
}

/** The JSON array in a journal row. */
export function unpack(row: string | Buffer): string {
  return typeof row === 'string' ? row : inflateSync(row, { chunkSize: 2 * PACK_FROM }).toString();
}
