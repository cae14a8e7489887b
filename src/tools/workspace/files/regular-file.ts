import { refusal, type Target, type Workspace } from '../workspace.ts';

/** The largest file that is ever held in memory, and so the largest that can be changed. */
export const MAX_FILE_BYTES = 32 * 1024 * 1024;

/** A size in words. */
export function formatSize(bytes: number): string {
  return bytes < 1024 * 1024 ? `${bytes} bytes` : `${Number((bytes / 1024 / 1024).toFixed(2))} MiB`;
}

/** The size of a regular file, or undefined if nothing is there. Anything else is refused unopened. */
export async function sizeOf({ backend }: Workspace, { path, name }: Target): Promise<number | undefined> {
  const info = await backend.stat(path);
  if (info?.kind === 'directory') throw refusal(`${name} is a directory. Use Glob to list its files.`);
  if (info?.kind === 'special') throw refusal(`${name} is a device, pipe or socket, not a regular file.`);
  return info?.size;
}

/** All of a file, unless it has more than `limit` bytes. */
export async function readWhole({ backend }: Workspace, target: Target, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of backend.read(target.path)) {
    size += chunk.length;
    if (size > limit)
      throw refusal(`${target.name} is over the limit of ${formatSize(limit)} for this call.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
