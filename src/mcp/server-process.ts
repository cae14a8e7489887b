import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { Socket } from 'node:net';
import spawn from 'cross-spawn';
import { AS_LEADER, exitOf, ownProcessTree } from '../system/process-tree.ts';
import { settlesWithin } from './within.ts';

const GRACE_MS = 1000;

/** A server and all that it starts. It neither keeps this process alive nor outlives it. */
export class ServerProcess {
  readonly child: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<unknown>;
  readonly #endTree: () => Promise<void>;

  constructor(command: string, args: readonly string[], options: { cwd?: string; env: NodeJS.ProcessEnv }) {
    // On Windows a launcher such as npx is a batch file, which Node's own `spawn` cannot start.
    const child = spawn(command, args, { ...options, ...AS_LEADER });
    this.child = child as ChildProcessWithoutNullStreams; // Pipes are the default.
    this.#exited = exitOf(child);
    this.#endTree = ownProcessTree(child, GRACE_MS);

    child.unref();
    for (const pipe of child.stdio) if (pipe instanceof Socket) pipe.unref();
  }

  /** Closes standard input, then sends TERM, then KILL, each only if something is still there. Call it once. */
  async end(): Promise<void> {
    if (this.child.pid === undefined) return;

    this.child.stdin.end();
    await settlesWithin(GRACE_MS, this.#exited);
    await this.#endTree();
    await settlesWithin(GRACE_MS, this.#exited);
    for (const pipe of this.child.stdio) pipe?.destroy();
  }
}
