import { readFile, stat } from 'node:fs/promises';

const MAX_BYTES = 2 ** 20;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The text of a file, with LF line endings. Throws a clause that says why not. */
export async function readText(path: string): Promise<string> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error('it is not a regular file');
  if (stats.size > MAX_BYTES) throw new Error('it is larger than 1 MiB');

  const bytes = await readFile(path);
  try {
    if (!bytes.includes(0)) return utf8.decode(bytes).replaceAll(/\r\n?/g, '\n');
  } catch {
    // Reported below.
  }
  throw new Error('it is not UTF-8 text; save it as UTF-8');
}
