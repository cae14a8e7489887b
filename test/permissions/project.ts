import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, vi } from 'vitest';
import { z } from 'zod';
import type { PermissionOptions, Subject } from '../../src/core/permission.ts';
import { tool, type Tools } from '../../src/core/tool.ts';
import { compilePolicy, type JudgedCall } from '../../src/permissions/policy.ts';
import { pathSubjects, shellSubjects } from '../../src/tools/workspace/subjects/index.ts';

const FILES = [
  'app/README.md',
  'app/package.json',
  'app/.env',
  'app/.env.example',
  'app/src/a.ts',
  'app/src/b.ts',
  'app/src/deep/c.ts',
  'app/docs/guide.md',
  'app/docs/my notes.md',
  'app/secrets/plan.txt',
  'app/certs/server.pem',
  'app/odd/--pre=sh',
  'app/run.sh',
  'outside/notes.txt',
  'home/.ssh/id_rsa',
  'home/todo.txt',
];

const LINKS = {
  'app/links/out': '../../outside',
  'app/links/plan': '../secrets/plan.txt',
  'app/links/settings': '../.env',
  'app/links/source': '../src',
  'app/links/dangling': '../../outside/new.txt',
  'app/loop': 'loop',
  shortcut: 'app',
};

const base = { description: 'A tool', inputSchema: z.object({}) };
const reporting = { ...base, subjects: () => [] };

/** Tools as the policy sees them. */
export const tools: Tools = {
  Bash: tool(reporting),
  Read: tool({ ...reporting, readOnly: true }),
  Grep: tool({ ...reporting, readOnly: true }),
  Edit: tool(reporting),
  Write: tool(reporting),
  upload: tool(reporting),
  refund: tool(base),
  lookup: tool({ ...base, readOnly: true }),
  mcp__github__list: tool({ ...base, readOnlyHint: true }),
  mcp__github__merge: tool(base),
};

export type Setup = PermissionOptions & { grants?: readonly string[]; needsApproval?: boolean };

/** A call and the policy that judges it. */
export function judge(name: string, subjects: readonly Subject[], setup: Setup = {}) {
  const { mode = 'default', grants = [], needsApproval } = setup;
  const policy = compilePolicy(setup, { tools, complete: true });
  const call: JudgedCall = { name, tool: tools[name]!, subjects, needsApproval, mode, grants };
  return {
    decision: policy.decide(call),
    forbidden: policy.forbids(call),
    canRead: (path: string) => policy.canRead(call, path),
  };
}

/** A repository on disk with secrets, symlinks, a neighbour and a home directory of its own. */
export function createProject() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'agentchart-permissions-')));
  const cwd = join(top, 'app');
  afterAll(() => rmSync(top, { recursive: true }));
  vi.stubEnv('HOME', join(top, 'home'));
  vi.stubEnv('CDPATH', top); // Commands do not inherit it, so it changes no decision.

  for (const name of [...FILES, ...Object.keys(LINKS)])
    mkdirSync(dirname(join(top, name)), { recursive: true });
  for (const name of FILES) writeFileSync(join(top, name), `needle in ${name}\n`);
  for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, join(top, name));
  execFileSync('git', ['init', '--quiet'], { cwd });
  execFileSync('git', ['add', 'src', 'docs', 'README.md'], { cwd });

  return {
    top,
    cwd,
    /** Judges a line. It is never run. */
    shell: async (line: string, setup?: Setup) =>
      judge('Bash', await shellSubjects(line, cwd), setup).decision,
    file: async (name: string, path: string, setup?: Setup) => {
      const kind = name === 'Edit' || name === 'Write' ? 'write' : 'read';
      return judge(name, await pathSubjects(kind, path, cwd, { recursive: name === 'Grep' }), setup);
    },
  };
}
