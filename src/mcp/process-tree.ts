import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import spawnPortably from 'cross-spawn';
import { settlesWithin } from './within.ts';

const WINDOWS = process.platform === 'win32';
const GRACE_MS = 1000;
const POLL_MS = 10;

/** Blocks on a pipe from this process. The pipe ends however this process does, SIGKILL included. */
const WATCHDOG = 'read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

function unref(child: ChildProcess): void {
  child.unref();
  for (const pipe of child.stdio) if (pipe instanceof Socket) pipe.unref();
}

/** Whether anything in the group received the signal. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

function exitOf(child: ChildProcess): Promise<unknown> {
  return once(child, 'exit').catch(() => {});
}

/** A child process and all that it starts. It neither keeps this process alive nor outlives it. */
export class ProcessTree {
  readonly child: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<unknown>;
  readonly #watchdog: { child: ChildProcess; exited: Promise<unknown> } | undefined;

  constructor(command: string, args: readonly string[], options: { cwd?: string; env: NodeJS.ProcessEnv }) {
    // A group of its own lets one signal reach the server behind a launcher such as npx.
    const child = spawnPortably(command, args, { ...options, detached: !WINDOWS, windowsHide: true });
    this.child = child as ChildProcessWithoutNullStreams; // Pipes are the default.
    this.#exited = exitOf(child);
    unref(child);
    if (WINDOWS || child.pid === undefined) return;

    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'agentchart-watchdog', String(child.pid)], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#watchdog = { child: watchdog, exited: exitOf(watchdog) };
    unref(watchdog);
  }

  /** Closes standard input, then sends TERM, then KILL, each only if something is still there. Call it once. */
  async end(): Promise<void> {
    const { pid } = this.child;
    if (pid === undefined) return;

    this.child.stdin.end();
    const left = await settlesWithin(GRACE_MS, this.#exited);

    if (!WINDOWS) await this.#endGroup(pid);
    else if (!left) await exitOf(spawn('taskkill', ['/pid', String(pid), '/t', '/f'], { stdio: 'ignore' }));

    this.#watchdog?.child.kill('SIGKILL');
    await settlesWithin(GRACE_MS, Promise.all([this.#exited, this.#watchdog?.exited]));
    for (const pipe of this.child.stdio) pipe?.destroy();
  }

  async #endGroup(pid: number): Promise<void> {
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (!signalGroup(pid, signal)) return;
      const deadline = performance.now() + GRACE_MS;
      while (signalGroup(pid, 0) && performance.now() < deadline) await sleep(POLL_MS);
    }
  }
}
