import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, type Stats } from 'node:fs';
import { access, mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { newId } from '../../../core/ids.ts';
import type { Backend, Exit, FileInfo, RunOptions } from './backend.ts';
import { runShell } from './host-shell.ts';

const CHUNK_BYTES = 256 * 1024;
const MAX_STDERR = 4000;

async function statIfPresent(path: string): Promise<Stats | undefined> {
  return stat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw error;
  });
}

async function describe(path: string): Promise<FileInfo | undefined> {
  const stats = await statIfPresent(path);
  if (!stats) return undefined;
  if (stats.isFile()) return { kind: 'file', size: stats.size };
  return { kind: stats.isDirectory() ? 'directory' : 'special', size: 0 };
}

async function* read(path: string): AsyncIterable<Uint8Array> {
  // Non-blocking, in case a pipe has taken the file's place since it was looked at.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  yield* file.createReadStream({ highWaterMark: CHUNK_BYTES });
}

async function write(path: string, bytes: Uint8Array): Promise<void> {
  const old = await statIfPresent(path);
  // A rename would replace even a read-only file.
  if (old) await access(path, constants.W_OK);
  else await mkdir(dirname(path), { recursive: true });

  const draft = join(dirname(path), `.${newId('draft')}`);
  const file = await open(draft, 'wx', old ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    if (old) {
      // Only root may give a file away, but its group can often be kept.
      await file
        .chown(old.uid, old.gid)
        .catch(() => file.chown(-1, old.gid))
        .catch(() => {});
      await file.chmod(old.mode);
    }
    await file.sync();
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

async function ripgrep(args: readonly string[], options: RunOptions): Promise<Exit & { stderr: string }> {
  const { rgPath } = await import('@vscode/ripgrep');
  options.signal.throwIfAborted();

  const child = spawn(rgPath, args, { cwd: options.cwd, stdio: ['ignore', 'pipe', 'pipe'] });
  let stderr = '';
  child.stdout.on('data', options.onOutput);
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(0, MAX_STDERR);
  });

  const stop = (): void => void child.kill('SIGKILL');
  options.signal.addEventListener('abort', stop);
  try {
    await once(child, 'close');
    return { code: child.exitCode, signal: child.signalCode, stderr };
  } finally {
    options.signal.removeEventListener('abort', stop);
  }
}

/** This machine, with the rights of this process. */
export const hostBackend: Backend = { stat: describe, read, write, shell: runShell, ripgrep };
