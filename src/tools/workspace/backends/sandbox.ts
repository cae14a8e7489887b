import { mkdtemp, realpath } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { AgentError, importPeer, messageOf, parseOrThrow } from '../../../core/errors.ts';
import { type Folders, foldersShape, realFolders, type SandboxOptions, sandboxShape } from '../options.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { quote } from '../shell/quote.ts';
import { resolvePath } from '../subjects/index.ts';
import { isWithin, refusal } from '../workspace.ts';
import type { Backend } from './backend.ts';
import { hostBackend } from './host.ts';
import { SandboxRuntime } from './sandbox-runtime.ts';

const LIBRARY = '@anthropic-ai/sandbox-runtime';
const PROBE_TIMEOUT_MS = 30_000;

/** Files that programs outside the sandbox would run. The library keeps commands from the same ones. */
const PROTECTED =
  /(^|\/)(\.(gitconfig|gitmodules|bashrc|bash_profile|zshrc|zprofile|profile|ripgreprc|mcp\.json|vscode|idea)|\.git\/(hooks|config)|\.claude\/(commands|agents))(\/|$)/i;

/** The library quotes a command four times over, which makes one with many quotes too long to run. */
const RUN_FROM_ENVIRONMENT =
  'set -- "$AGENTCHART_COMMAND"; unset AGENTCHART_COMMAND; exec "$BASH" -c -- "$1" bash';

const optionsSchema = z.strictObject({ ...foldersShape, ...sandboxShape });

/** A backend that confines writes to the workspace and the network to the allowed domains. */
export interface Sandbox extends Backend {
  /** Starts it now and runs a trial command. Rejects with `invalid_config`, saying why, if it cannot work here. */
  start(): Promise<void>;
  /** Stops it. It starts again if it is used again, and it stops by itself when this process ends. */
  close(): Promise<void>;
}

/** A sandbox that is running. */
interface Started {
  runtime: SandboxRuntime;
  /** The PATH for what runs outside: without the folders where a confined command could plant a program. */
  trustedPath: string;
  writable: readonly string[];
  /** What the user named, and ripgrep and the library, which run outside and may be installed in the workspace. */
  readOnly: readonly string[];
}

async function confined(
  { runtime, trustedPath }: Started,
  ...[command, options]: Parameters<Backend['shell']>
): ReturnType<Backend['shell']> {
  const path = quote(options.env.PATH ?? trustedPath);
  const wrapped = await runtime.call('wrapWithSandbox', `PATH=${path}; ${RUN_FROM_ENVIRONMENT}`);
  const env = { ...options.env, PATH: trustedPath, AGENTCHART_COMMAND: command };
  try {
    return await hostBackend.shell(wrapped, { ...options, env });
  } finally {
    // The command's result stands even if the runtime has gone since.
    await runtime.call('cleanupAfterCommand').catch(() => {});
  }
}

/** The programs can all be installed while the system forbids the namespaces that they need. */
async function probe(started: Started, cwd: string): Promise<void> {
  let said = '';
  const { code } = await confined(started, 'true', {
    cwd,
    env: {},
    signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
    onOutput: (chunk) => (said += Buffer.from(chunk).toString()),
  });
  if (code !== 0) throw new Error(said.trim() || 'a trial command failed');
}

async function trustedPathOf(writable: readonly string[]): Promise<string> {
  const trusted: string[] = [];
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const forms = [folder, await realpath(folder).catch(() => folder)];
    if (!writable.some((root) => forms.some((form) => isWithin(root, form)))) trusted.push(folder);
  }
  // An empty PATH would mean the current folder.
  return trusted.join(delimiter) || '/usr/bin:/bin';
}

async function launch({ cwd, directories }: Required<Folders>, options: SandboxOptions): Promise<Started> {
  const library = await importPeer(LIBRARY, async () => createRequire(import.meta.url).resolve(LIBRARY));
  const { rgPath: ripgrepPath } = await import('@vscode/ripgrep');
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'agentchart-sandbox-')));
  const writable = [cwd, ...directories, scratch];
  const trustedPath = await trustedPathOf(writable);

  const env = commandEnvironment({ PATH: trustedPath, NODE_OPTIONS: undefined });
  const runtime = new SandboxRuntime(pathToFileURL(library), { cwd, scratch, env });
  const named = await Promise.all((options.readOnly ?? []).map((path) => resolvePath(path, cwd)));
  const readOnly = [ripgrepPath, join(library, '../..'), ...named];
  const started = { runtime, trustedPath, writable, readOnly };
  try {
    await runtime.call('initialize', {
      network: { allowedDomains: [...(options.allowedDomains ?? [])], deniedDomains: [] },
      filesystem: { allowWrite: writable, denyWrite: readOnly, denyRead: [] },
      ripgrep: { command: ripgrepPath },
    });
    await probe(started, cwd);
    return started;
  } catch (cause) {
    await runtime.close();
    const reason = messageOf(cause).replace(/\s+/g, ' ');
    throw new AgentError('invalid_config', `The sandbox is unavailable: ${reason}`, { cause });
  }
}

/** Makes a sandbox, which starts on first use. Nothing runs unconfined if it cannot start: every call is refused. */
export function sandboxBackend(options: Folders & SandboxOptions): Sandbox {
  const checked = parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid sandbox options');
  const folders = realFolders(options);
  let current: Promise<Started> | undefined;

  function running(): Promise<Started> {
    if (current) return current;
    const attempt = launch(folders, checked);
    const forget = (): void => {
      if (current === attempt) current = undefined;
    };
    attempt.then(({ runtime }) => runtime.ended).then(forget, forget);
    return (current = attempt);
  }

  return {
    async start() {
      await running();
    },

    async close() {
      const closing = current;
      current = undefined;
      const started = await closing?.catch(() => undefined);
      await started?.runtime.close();
    },

    async stat(path) {
      await running();
      return hostBackend.stat(path);
    },

    async *read(path) {
      await running();
      yield* hostBackend.read(path);
    },

    async write(path, bytes) {
      const { writable, readOnly } = await running();
      const real = await resolvePath(path, folders.cwd);
      const root = writable.find((folder) => isWithin(folder, real));
      if (!root) throw refusal(`The sandbox does not allow writing outside the workspace: ${real}`);
      if (readOnly.some((kept) => isWithin(kept, real)) || PROTECTED.test(relative(root, real))) {
        throw refusal(`The sandbox protects ${real}, because programs outside it would act on a change.`);
      }
      await hostBackend.write(real, bytes);
    },

    shell: async (command, run) => confined(await running(), command, run),

    async ripgrep(args, run) {
      await running();
      return hostBackend.ripgrep(args, run);
    },
  };
}
