import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { isRecord } from '../core/json.ts';
import { MAX_MESSAGE_LENGTH, OVERSIZE } from './message-limit.ts';
import type { StdioSettings } from './options.ts';
import { getDefaultEnvironment, type JSONRPCMessage, type Transport } from './sdk.ts';
import { ServerProcess } from './server-process.ts';
import { settlesWithin } from './within.ts';

const KEPT_STDERR = 600;
/** How long output may take to arrive after the exit. A child of the server can hold the pipes open for ever. */
const DRAIN_MS = 200;

/** JSON lines to and from a child process. Unlike the SDK's, it owns the whole process tree. */
export class StdioTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  /** Why the server is gone, if it was not asked to go. */
  failure: string | undefined;

  readonly #settings: StdioSettings;
  #process: ServerProcess | undefined;
  #closing: Promise<void> | undefined;
  #line = '';
  #stderr = '';

  constructor(settings: StdioSettings) {
    this.#settings = settings;
  }

  async start(): Promise<void> {
    const { command, args = [], cwd, env } = this.#settings;
    // Node would blame the command.
    if (cwd !== undefined && !existsSync(cwd)) throw new Error(`the folder ${cwd} does not exist`);

    this.#process = new ServerProcess(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env } });
    const { child } = this.#process;
    await once(child, 'spawn').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? new Error(`the command "${command}" was not found`) : error;
    });

    child.stdin.on('error', () => {}); // A broken pipe is reported as the exit that causes it.
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => this.#read(chunk));
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      this.#stderr = (this.#stderr + chunk).slice(-KEPT_STDERR);
    });

    const drained = once(child, 'close').catch(() => {});
    child.once('exit', (code, signal) => {
      void settlesWithin(DRAIN_MS, drained).then(() => {
        const said = this.#stderr.replaceAll(/[\s\p{Cc}]+/gu, ' ').trim();
        this.#fail(`the process ended with ${signal ?? `code ${code}`}${said && ` (stderr: ${said})`}`);
      });
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#process?.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#process?.end() ?? Promise.resolve();
      this.onclose?.();
    }
    return this.#closing;
  }

  #fail(reason: string): void {
    if (this.#closing) return;
    this.failure = reason;
    void this.close();
  }

  #read(chunk: string): void {
    if (this.#closing) return;

    for (const [index, piece] of chunk.split('\n').entries()) {
      if (index > 0) this.#deliver();
      this.#line += piece;
    }
    if (this.#line.length > MAX_MESSAGE_LENGTH) {
      this.#line = '';
      this.#fail(OVERSIZE);
    }
  }

  #deliver(): void {
    const line = this.#line.trim();
    this.#line = '';
    try {
      const message: unknown = JSON.parse(line);
      if (isRecord(message)) this.onmessage?.(message as JSONRPCMessage); // The client checks its shape.
    } catch {
      // Many servers print a banner or a log line among their messages.
    }
  }
}
