import { type ChildProcess, spawn } from 'node:child_process';
import type { ISandboxManager } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js';
import { type Deferred, deferred } from '../../../core/awaitable.ts';

type Method = 'initialize' | 'wrapWithSandbox' | 'cleanupAfterCommand';

/** Answers calls on the library's manager, and tidies up once the parent has gone, however it went. */
const SERVER = `
const { rmSync } = await import('node:fs');
process.on('exit', () => rmSync(process.env.CLAUDE_CODE_TMPDIR, { recursive: true, force: true }));

const { SandboxManager, SandboxRuntimeConfigSchema } = await import(process.argv[1]);
process.on('disconnect', () => SandboxManager.reset().finally(() => process.exit()));
process.on('message', async ({ id, method, args }) => {
  try {
    if (method === 'initialize') SandboxRuntimeConfigSchema.parse(args[0]);
    process.send({ id, value: await SandboxManager[method](...args) });
  } catch (error) {
    process.send({ id, error: error.issues?.[0].message ?? error.message });
  }
});`;

/**
 * The sandbox library, in a process of its own. It is a singleton that guards `process.cwd()`, takes over SIGINT
 * and SIGTERM and keeps the event loop alive, none of which an application should inherit.
 */
export class SandboxRuntime {
  readonly #child: ChildProcess;
  readonly #calls = new Map<number, Deferred<unknown>>();
  readonly #ended = deferred();
  #lastId = 0;

  /** `scratch` becomes the TMPDIR of commands, and is removed at the end. */
  constructor(library: URL, options: { cwd: string; scratch: string; env: Record<string, string> }) {
    this.#child = spawn(process.execPath, ['--input-type=module', '--eval', SERVER, library.href], {
      cwd: options.cwd,
      env: { ...options.env, CLAUDE_CODE_TMPDIR: options.scratch },
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });

    this.#child.on('message', ({ id, value, error }: { id: number; value?: unknown; error?: string }) => {
      if (error === undefined) this.#calls.get(id)?.resolve(value);
      else this.#calls.get(id)?.reject(new Error(error));
    });
    for (const event of ['error', 'exit']) {
      this.#child.on(event, () => {
        for (const call of this.#calls.values()) call.reject(new Error('its process has ended'));
        this.#ended.resolve();
      });
    }
    this.#child.unref();
  }

  /** Settles when the process has ended. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  /** Calls the library. Only a call in flight keeps this process alive. */
  async call<M extends Method>(
    method: M,
    ...args: Parameters<ISandboxManager[M]>
  ): Promise<Awaited<ReturnType<ISandboxManager[M]>>> {
    const id = ++this.#lastId;
    const reply = deferred<unknown>();
    this.#calls.set(id, reply);
    this.#child.ref();
    this.#child.channel?.ref();
    try {
      this.#child.send({ id, method, args });
      return (await reply.promise) as Awaited<ReturnType<ISandboxManager[M]>>; // What the method returned.
    } finally {
      this.#calls.delete(id);
      if (this.#calls.size === 0 && this.#child.connected) {
        this.#child.unref();
        this.#child.channel?.unref();
      }
    }
  }

  async close(): Promise<void> {
    this.#child.ref();
    if (this.#child.connected) this.#child.disconnect();
    await this.ended;
  }
}
