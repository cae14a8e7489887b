import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'vite';
import type { Awaitable } from '../../src/core/awaitable.ts';

const CACHE = join(import.meta.dirname, '../../node_modules/.cache');

/** Waits for a condition. False if it still does not hold after `patienceMs`. */
export async function waitFor(holds: () => Awaitable<boolean>, patienceMs: number): Promise<boolean> {
  const deadline = performance.now() + patienceMs;
  while (!(await holds())) {
    if (performance.now() > deadline) return false;
    await sleep(20);
  }
  return true;
}

/** A child's next message. It rejects if the child ends first. */
export async function nextMessage<Message>(child: ChildProcess): Promise<Message> {
  const ended = new AbortController();
  const abort = (): void => ended.abort(new Error(`Process ${child.pid} ended unexpectedly`));
  child.once('exit', abort);
  const [message] = await once(child, 'message', { signal: ended.signal }).finally(() =>
    child.off('exit', abort),
  );
  return message;
}

/** Sends a signal that ends a process, and waits until it has. */
export async function end(child: ChildProcess, signal: 'SIGKILL' | 'SIGTERM' = 'SIGKILL'): Promise<void> {
  if (child.kill(signal)) await once(child, 'exit');
}

/** A temporary folder, and a way to start processes that all end with it. */
export interface Stage {
  folder: string;
  /** Resolves when the child has sent its first message. It gets `settings` as JSON in its first argument. */
  start(settings: object): Promise<ChildProcess>;
}

/** Runs `work` with copies of a program in this folder. It is bundled first, which makes each start far cheaper. */
export async function onStage<T>(program: string, work: (stage: Stage) => Promise<T>): Promise<T> {
  mkdirSync(CACHE, { recursive: true });
  const outDir = mkdtempSync(join(CACHE, 'soak-')); // From here the bundle finds the database drivers.
  const folder = mkdtempSync(join(tmpdir(), 'agentchart-soak-'));
  const children = new Set<ChildProcess>();
  let over = false;

  async function start(settings: object): Promise<ChildProcess> {
    if (over) throw new Error('The soak is over');
    const child = fork(join(outDir, 'main.mjs'), [JSON.stringify(settings)], { execArgv: [] });
    children.add(child.once('exit', () => children.delete(child)));
    await nextMessage(child);
    return child;
  }

  try {
    await build({
      configFile: false,
      logLevel: 'error',
      ssr: { noExternal: true, external: ['better-sqlite3', 'pg', 'graphile-worker'] },
      build: {
        ssr: join(import.meta.dirname, program),
        outDir,
        rolldownOptions: { output: { entryFileNames: 'main.mjs' } },
      },
    });
    return await work({ folder, start });
  } finally {
    over = true;
    await Promise.all(Array.from(children, (child) => end(child)));
    for (const each of [outDir, folder]) rmSync(each, { recursive: true, force: true });
  }
}
