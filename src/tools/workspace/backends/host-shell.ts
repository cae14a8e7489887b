import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { deferred } from '../../../core/awaitable.ts';
import { AS_LEADER, ownProcessTree } from '../../../system/process-tree.ts';
import type { Backend } from './backend.ts';

const DRAIN_MS = 100;
/** Twice this, with a drain, fits in the second that the engine waits for an aborted tool. */
const GRACE_MS = 350;

/**
 * Node's pipes are sockets, on which `> /dev/stderr` fails, so both streams go through one real pipe. Its reader
 * ignores SIGTERM, to pass on the last words of the others.
 */
const LAUNCHER = `exec "$BASH" -c -- "$1" bash > >(trap '' TERM; exec cat) 2>&1`;

/** Waits briefly for `closed`. A background process may hold the pipe open for ever. */
async function drain(closed: Promise<unknown>): Promise<void> {
  const waited = deferred();
  // The immediate lets a busy event loop read what is already in the pipe.
  const timer = setTimeout(() => setImmediate(waited.resolve), DRAIN_MS);
  await Promise.race([closed, waited.promise]);
  clearTimeout(timer);
}

/** Runs a line of bash in a session of its own. Nothing that it started is left running afterwards. */
export const runShell: Backend['shell'] = async (command, { cwd, env, signal, onOutput }) => {
  signal.throwIfAborted();
  const child = spawn('bash', ['-c', LAUNCHER, 'bash', command], {
    cwd,
    env,
    ...AS_LEADER,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  if (child.pid === undefined) throw (await once(child, 'error'))[0];

  const endTree = ownProcessTree(child, GRACE_MS);
  const closed = new Promise((resolve) => child.once('close', resolve));
  const over = deferred();
  const finish = (): void => over.resolve();
  child.once('exit', finish);
  signal.addEventListener('abort', finish);
  child.stdout.on('data', onOutput);
  child.stderr.on('data', onOutput);

  try {
    await over.promise;
    if (!signal.aborted) await drain(closed);
    await endTree();
    await drain(closed);
    return { code: child.exitCode, signal: child.signalCode };
  } finally {
    signal.removeEventListener('abort', finish);
    child.stdout.destroy();
    child.stderr.destroy();
  }
};
