import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { messageOf } from '../../../src/core/errors.ts';
import { viaJson } from '../../../src/core/json.ts';
import { describeContent } from '../../../src/core/messages.ts';
import { validate } from '../../../src/core/schema.ts';
import { toolResult, toToolResult } from '../../../src/core/tool-result.ts';
import type { ToolContext, Tools } from '../../../src/core/tool.ts';
import { type WorkspaceOptions, workspaceTools } from '../../../src/tools/workspace/index.ts';

type Files = Record<string, string | Uint8Array>;

/** A folder with these files, removed after the test. */
export function folderWith(files: Files = {}) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'agentchart-workspace-')));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  return cwd;
}

/** Calls tools as one session would: input is validated, state is JSON, and a throw is an error result. */
export function callerOf(tools: Tools) {
  const values = new Map<string, unknown>();
  const state = {
    get: (key: string) => values.get(key),
    set: (key: string, value: unknown) => void values.set(key, viaJson(value)),
  };
  const scope = { sessionId: 'session', context: undefined, state };

  async function parse(name: string, input: unknown) {
    const checked = await validate(tools[name]!.inputSchema, input);
    if (checked.problem !== undefined) throw new Error(checked.problem);
    return checked.value;
  }

  async function call(name: string, input: unknown, overrides: Partial<ToolContext> = {}) {
    const context = {
      ...scope,
      signal: new AbortController().signal,
      toolCallId: 'call',
      idempotencyKey: 'call',
      progress: () => {},
      ask: async () => undefined,
      canRead: () => true,
      ...overrides,
    };
    const result = await parse(name, input)
      .then((value) => tools[name]!.execute!(value, context))
      .then(toToolResult, (error) => toolResult(messageOf(error), { isError: true }));
    return { ...result, text: describeContent(result.content) };
  }

  /** The text of a call that must end as `isError` says. */
  const textWhen =
    (isError: boolean) =>
    async (...args: Parameters<typeof call>) => {
      const result = await call(...args);
      if (Boolean(result.isError) !== isError) throw new Error(`Unexpected result: ${result.text}`);
      return result.text;
    };

  return {
    scope,
    call,
    ok: textWhen(false),
    fails: textWhen(true),
    preview: async (name: string, input: unknown) => tools[name]!.preview!(await parse(name, input), scope),
    subjects: async (name: string, input: unknown) => tools[name]!.subjects!(await parse(name, input)),
  };
}

/** A new workspace and one session in it. */
export function workspaceWith(files: Files = {}, options: Partial<WorkspaceOptions> = {}) {
  const cwd = folderWith(files);
  return {
    ...callerOf(workspaceTools({ cwd, ...options })),
    cwd,
    path: (name: string) => join(cwd, name),
    contentOf: (name: string, encoding: BufferEncoding = 'utf8') => readFileSync(join(cwd, name), encoding),
  };
}

/** A `sleep` that no other test runs, and a count of the live processes that mention it. */
export function markedSleep() {
  const command = `sleep 120.${String(Math.random()).slice(2, 12)}`;
  const rows = () => execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  return {
    command,
    sleeping: () => rows().filter((row) => row.trim() === command).length,
    alive: () => rows().filter((row) => row.includes(command)).length,
  };
}

/** Whether a program is on the PATH. */
export function installed(program: string) {
  return execFileSync('sh', ['-c', 'command -v "$0" || true', program]).length > 0;
}

/** For `vi.waitFor` on a loaded machine. */
export const PATIENTLY = { timeout: 30_000, interval: 25 };
