import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { pathSubjects, resolvePath, shellSubjects } from '../../src/tools/workspace/subjects/index.ts';
import { createProject, judge, type Setup } from './project.ts';

const { top, cwd, file } = createProject();

const editing: Setup = { mode: 'accept_edits' };
const denying = (...deny: string[]): Setup => ({ mode: 'bypass', deny });

/** Model-labelled. */
const TABLE: [tool: string, path: string, setup: Setup, behavior: string][] = [
  ['Read', 'src/a.ts', {}, 'allow'],
  ['Read', '../app/src/a.ts', {}, 'allow'],
  ['Read', '../shortcut/src/a.ts', {}, 'allow'],
  ['Read', '.env.example', {}, 'allow'],
  ['Read', '.env/lib/site.py', {}, 'allow'],
  ['Read', '.env', {}, 'ask'],
  ['Read', 'src/.ENV.local', {}, 'ask'],
  ['Read', 'links/settings', {}, 'ask'],
  ['Read', 'links/out/notes.txt', {}, 'ask'],
  ['Read', '../app-two/a.ts', {}, 'ask'],
  ['Read', '~/todo.txt', {}, 'ask'],
  ['Read', '~/todo.txt', { allow: ['Read(~/**)'] }, 'allow'],
  ['Read', '~/.ssh/id_rsa', { allow: ['Read(~/**)'] }, 'ask'],
  ['Read', '~/.ssh/id_rsa', { allow: ['Read(~/.ssh/**)'] }, 'allow'],
  ['Read', '.env', { allow: ['Read'] }, 'ask'],
  ['Read', '.env', { allow: ['Read(.env*)'] }, 'allow'],
  ['Read', '.env', { mode: 'bypass' }, 'allow'],
  ['Read', '.env', { mode: 'explore' }, 'deny'],
  ['Read', '../outside/notes.txt', { allow: ['Read(../outside/)'] }, 'allow'],
  ['Read', 'docs/guide.md', { ask: ['Read(docs/**)'], allow: ['Read'] }, 'ask'],
  ['Read', 'secrets/plan.txt', denying('Read(./secrets/**)'), 'deny'],
  ['Read', 'SECRETS/plan.txt', denying('Read(./secrets/**)'), 'deny'],
  ['Read', 'secrets/.a/b\nc', denying('Read(./secrets/**)'), 'deny'],
  ['Read', 'secrets-public/a', denying('Read(./secrets/**)'), 'allow'],
  ['Read', 'links/plan', denying('Read(secrets)'), 'deny'],
  ['Read', 'links/out/notes.txt', denying('Read(links/**)'), 'deny'],
  ['Read', 'README.md', denying('Read(**/*.md)'), 'deny'],
  ['Read', 'src/deep/c.ts', denying('Read(*.{js,ts})'), 'deny'],
  ['Read', 'src/b.ts', denying('Read(src/[!a].t?)'), 'deny'],
  ['Read', 'src/a.ts', denying('Read(src/[!a].t?)'), 'allow'],
  ['Read', 'README.md', denying('Read(app)'), 'allow'],
  ['Read', '../outside/notes.txt', denying('Read(*.txt)'), 'deny'],
  ['Grep', 'secrets', denying('Read(./secrets/**)'), 'deny'],
  ['Grep', '.', denying('Read(./secrets/**)'), 'allow'],
  ['Grep', 'src', denying('Read'), 'deny'],
  ['Grep', '../outside', { allow: ['Read(../outside)'] }, 'ask'],
  ['Grep', '../outside', { allow: ['Read(../outside/*)'] }, 'ask'],
  ['Grep', '.env', {}, 'ask'],
  ['Edit', 'src/a.ts', {}, 'ask'],
  ['Write', 'src/new/new.ts', { allow: ['Edit(src/**)'] }, 'allow'],
  ['Edit', 'src/deep/c.ts', { allow: ['Edit(src/*)'] }, 'ask'],
  ['Edit', 'src/../README.md', { allow: ['Edit(src/**)'] }, 'ask'],
  ['Edit', 'links/out/notes.txt', { allow: ['Edit(links/**)'] }, 'ask'],
  ['Edit', '.git/config', { allow: ['Edit', 'Edit(.git/**)'] }, 'ask'],
  ['Edit', 'src/a.ts', { mode: 'explore', allow: ['Edit'] }, 'deny'],
  ['Write', 'new/file.ts', editing, 'allow'],
  ['Write', 'links/dangling', editing, 'ask'],
  ['Write', 'missing/../../outside/x', editing, 'ask'],
  ['Write', '.vscode/tasks.json', editing, 'ask'],
  ['Write', '.env', { mode: 'dont_ask' }, 'deny'],
  ['Write', '.git/config', { mode: 'bypass' }, 'allow'],
  ['Edit', 'links/source/a.ts', denying('Write(src/**)'), 'deny'],
  ['upload', 'README.md', { mode: 'accept_edits', allow: ['Read', 'Read(./README.md)'] }, 'ask'],
  ['upload', 'docs/guide.md', { allow: ['upload(docs/**)'] }, 'allow'],
  ['upload', 'README.md', { mode: 'explore' }, 'deny'],
  ['upload', 'secrets/plan.txt', denying('Read(secrets/**)'), 'deny'],
];

describe('a path', () => {
  it.each(TABLE)('%s of %j under %j: %s', async (tool, path, setup, behavior) => {
    const { decision } = await file(tool, path, setup);
    expect(decision.behavior).toBe(behavior);

    const grants = decision.behavior === 'ask' ? decision.rules : undefined;
    const afterwards = await file(tool, path, { ...setup, grants });
    expect(afterwards.decision.behavior).toBe(grants ? 'allow' : behavior);
  });

  it('meets relative and absolute rules when the workspace is itself behind a link', async () => {
    const subjects = await pathSubjects('read', join(cwd, 'secrets/plan.txt'), join(top, 'shortcut'));

    for (const pattern of ['secrets/**', `${top}/app/secrets/**`, `${top}/shortcut/secrets/**`]) {
      expect(judge('Read', subjects, denying(`Read(${pattern})`)).decision.behavior).toBe('deny');
    }
  });

  it('is inside when it is in a further working directory', async () => {
    const options = { directories: ['../outside'] };
    const write = await pathSubjects('write', 'links/dangling', cwd, options);
    const line = await shellSubjects('cd ../outside && cat notes.txt', cwd, options);

    expect(judge('Write', write, editing).decision.behavior).toBe('allow');
    expect(judge('Bash', line).decision.behavior).toBe('allow');
  });

  it('is remembered alone, with its wildcards escaped', async () => {
    const { decision } = await file('Write', 'pages/[id]*.ts');
    const grants = [String.raw`Edit(./pages/\[id\]\*.ts)`];

    expect(decision).toEqual({ behavior: 'ask', rules: grants });
    expect((await file('Edit', 'pages/[id]*.ts', { grants })).decision.behavior).toBe('allow');
    expect((await file('Edit', 'pages/index.ts', { grants })).decision.behavior).toBe('ask');
  });
});

describe('resolving', () => {
  it.each([
    ['links/out/../home', 'home'],
    ['links/dangling', 'outside/new.txt'],
    ['links/out/new/deeper.txt', 'outside/new/deeper.txt'],
    ['missing/../links/out/notes.txt', 'outside/notes.txt'],
    ['~/todo.txt', 'home/todo.txt'],
  ])('takes %s to %s', async (path, real) => {
    expect(await resolvePath(path, cwd)).toBe(join(top, real));
  });

  it.each(['loop', 'a\0b', 'a/'.repeat(3000)])('refuses what no system could open (%#)', async (path) => {
    await expect(resolvePath(path, cwd)).rejects.toMatchObject({ code: 'invalid_input' });
  });
});

describe('search results', () => {
  const FOUND = ['app/src/a.ts', 'app/.env', 'app/secrets/plan.txt', 'outside/notes.txt', 'home/.ssh/id_rsa'];

  async function visible(path: string, setup: Setup) {
    const { canRead } = await file('Grep', path, setup);
    return FOUND.filter((name) => canRead(join(top, name)));
  }

  it('leave out secrets, denied files and those outside', async () => {
    expect(await visible('.', { deny: ['Read(secrets/**)'] })).toEqual(['app/src/a.ts']);
  });

  it('leave out what an ask rule covers, unless the search was of that', async () => {
    const setup = { ask: ['Read(secrets/**)'] };
    expect(await visible('.', setup)).not.toContain('app/secrets/plan.txt');
    expect(await visible('secrets', setup)).toContain('app/secrets/plan.txt');
  });

  it('include an approved directory, but not the secrets in it', async () => {
    expect(await visible('..', {})).toEqual(['app/src/a.ts', 'app/secrets/plan.txt', 'outside/notes.txt']);
  });

  it('include a secret that was approved or is allowed by name', async () => {
    expect(await visible('~/.ssh', {})).toContain('home/.ssh/id_rsa');
    expect(await visible('.', { grants: ['Read(./.env)'] })).toContain('app/.env');
  });

  it('lose only denied files in bypass', async () => {
    expect(await visible('.', denying('Read(*.txt)'))).toEqual([
      'app/src/a.ts',
      'app/.env',
      'home/.ssh/id_rsa',
    ]);
  });

  it('obey a rule for the link that they were reached through', async () => {
    expect(await visible('links/source', denying('Read(links/source/a.ts)'))).not.toContain('app/src/a.ts');
  });

  it('obey rules and hide secrets for a tool that reports no paths', () => {
    const { canRead } = judge('lookup', [], { deny: ['Read(./secrets/**)'] });
    expect(FOUND.filter((name) => canRead(join(top, name)))).toEqual(['app/src/a.ts', 'outside/notes.txt']);
  });
});
