import { execFileSync } from 'node:child_process';
import { existsSync, symlinkSync, utimesSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, workspaceWith } from './harness.ts';

const PROJECT = {
  '.gitignore': 'built/\nignored.ts\n',
  '.git/HEAD': 'needle\n',
  '.hidden.ts': 'needle\n',
  'top.ts': 'before\nneedle one\nafter\nNEEDLE two\n',
  'ignored.ts': 'needle\n',
  'built/out.ts': 'needle\n',
  'src/a.py': 'needle\r\nneedle\r\n',
  'src/(shop)/[id]/page.tsx': 'page\n',
  'src/blob': '\0needle',
};
const PAGE = 'src/(shop)/[id]/page.tsx';
const MODES = ['files_with_matches', 'count', 'content'];

describe('Glob', () => {
  test.each([
    [{ pattern: '*.ts' }, ['.hidden.ts', 'top.ts']],
    [{ pattern: './*.py' }, ['[No files match.]']],
    [{ pattern: '**/*.{py,tsx}' }, [PAGE, 'src/a.py']],
    [{ pattern: '**/*' }, ['.gitignore', '.hidden.ts', PAGE, 'src/a.py', 'src/blob', 'top.ts']],
    [{ pattern: '*/?.py' }, ['src/a.py']],
    [{ pattern: 'src/' }, ['src/a.py', 'src/blob']],
    [{ pattern: '{top.ts,src/a.py}' }, ['src/a.py', 'top.ts']],
    [{ pattern: '**/(shop)/**' }, [PAGE]],
    [{ pattern: PAGE }, [PAGE]],
    [{ pattern: '[!a]*', path: 'src' }, ['src/blob']],
    [{ pattern: '../t*', path: 'src' }, ['top.ts']],
    [{ pattern: 'built/**' }, ['built/out.ts']],
    [{ pattern: '--version' }, ['[No files match.]']],
  ])('%j finds %j', async (input, names) => {
    const { ok } = workspaceWith(PROJECT);
    expect((await ok('Glob', input)).split('\n').sort()).toEqual(names);
  });

  test('lists the newest first, a page at a time', async () => {
    const { ok, path } = workspaceWith({ a: '', b: '', c: '' });
    for (const [index, name] of ['a', 'c', 'b'].entries()) utimesSync(path(name), index + 1, index + 1);
    expect(await ok('Glob', { pattern: '*', head_limit: 2 })).toBe(
      'b\nc\n[There is more. Go on with offset 2.]',
    );
    expect(await ok('Glob', { pattern: '*', offset: 2 })).toBe('a');
  });

  test('a pattern that leaves the workspace is judged where it leads', async () => {
    const outside = folderWith({ 'x.txt': '' });
    const { ok, subjects } = workspaceWith();
    for (const pattern of [`${outside}/*.txt`, `../${outside.split('/').at(-1)}/*.txt`]) {
      expect(await subjects('Glob', { pattern })).toMatchObject([
        { kind: 'read', path: outside, recursive: true },
      ]);
      expect(await ok('Glob', { pattern })).toBe(`${outside}/x.txt`);
    }
  });

  test('refuses a missing folder and a pattern that could take for ever', async () => {
    const { fails } = workspaceWith();
    expect(await fails('Glob', { pattern: 'nowhere/*' })).toBe('There is no directory nowhere.');
    expect(await fails('Glob', { pattern: '*a'.repeat(30) })).toMatch('wildcards');
  });
});

describe('Grep', () => {
  test.each([
    [{}, '.hidden.ts\nsrc/a.py\ntop.ts'],
    [{ output_mode: 'count', i: true }, '.hidden.ts:1\nsrc/a.py:2\ntop.ts:2'],
    [{ type: 'py' }, 'src/a.py'],
    [{ glob: 'src/*.py' }, 'src/a.py'],
    [{ glob: '**/HEAD' }, '[No matches.]'],
    [{ path: 'built' }, 'built/out.ts'],
    [{ path: 'top.ts', output_mode: 'count', '-i': true }, 'top.ts:2'],
    [{ path: 'top.ts', output_mode: 'content', '-B': 1 }, 'top.ts-1-before\ntop.ts:2:needle one'],
    [
      { path: 'top.ts', output_mode: 'content', context: 1, '-B': 0, n: false },
      'top.ts:needle one\ntop.ts-after',
    ],
    [{ path: 'src', output_mode: 'content', pattern: 'le$' }, 'src/a.py:1:needle\nsrc/a.py:2:needle'],
    [
      { output_mode: 'content', pattern: 'one.*after', multiline: true },
      'top.ts:2:needle one\ntop.ts:3:after',
    ],
    [{ pattern: 'needle\\nneedle', multiline: true }, 'src/a.py'],
    [{ pattern: 'one[[:digit:]\\n]after', multiline: true }, 'top.ts'],
    [{ head_limit: 1, offset: 1 }, 'src/a.py\n[There is more. Go on with offset 2.]'],
    [{ offset: 9 }, '[The results end at offset 3.]'],
  ])('%j gives %j', async (input, text) => {
    const { ok } = workspaceWith(PROJECT);
    expect(await ok('Grep', { pattern: 'needle', ...input })).toBe(text);
  });

  test('pages of lines follow on from each other across many files', async () => {
    const names = Array.from({ length: 300 }, (_, index) => `${'x'.repeat(200)}${1000 + index}`);
    const { ok } = workspaceWith(Object.fromEntries(names.map((name) => [name, 'hit\n'])));
    const input = { pattern: 'hit', output_mode: 'content' };
    const lines = names.map((name) => `${name}:1:hit`);

    expect(await ok('Grep', { ...input, head_limit: 0 })).toBe(lines.join('\n'));
    expect(await ok('Grep', input)).toBe(
      `${lines.slice(0, 250).join('\n')}\n[There is more. Go on with offset 250.]`,
    );
    expect(await ok('Grep', { ...input, offset: 250 })).toBe(lines.slice(250).join('\n'));
  });

  test('cuts a very long line', async () => {
    const { ok } = workspaceWith({ a: 'x'.repeat(100_000) });
    expect(await ok('Grep', { pattern: 'x', output_mode: 'content' })).toMatch(/^a:1:x{500} \[[^x]*]$/);
  });

  test('no pattern, glob, type, path, file name or ripgrep setting becomes a flag', async () => {
    const { ok, fails, path } = workspaceWith({
      '--pre=touch': '--version\n',
      '-': '--version\n',
      rc: '-v\n',
    });
    vi.stubEnv('RIPGREP_CONFIG_PATH', path('rc'));
    onTestFinished(() => void vi.unstubAllEnvs());

    const input = { pattern: '--version', output_mode: 'content' };
    expect(await ok('Grep', input)).toBe('./-:1:--version\n--pre=touch:1:--version');
    expect(await ok('Grep', { ...input, path: '--pre=touch' })).toBe('--pre=touch:1:--version');
    expect(await ok('Grep', { ...input, glob: '--files' })).toBe('[No matches.]');
    expect(await fails('Grep', { ...input, type: '--files' })).toMatch('unrecognized file type');
    expect(existsSync(path('touch'))).toBe(false);
  });

  test('names the cause of a bad pattern or path', async () => {
    const { fails, path } = workspaceWith({ a: '' });
    execFileSync('mkfifo', [path('pipe')]);
    expect(await fails('Grep', { pattern: '(' })).toMatch('unclosed group');
    expect(await fails('Grep', { pattern: 'x', path: 'nowhere' })).toMatch('does not exist');
    expect(await fails('Grep', { pattern: 'x', path: 'pipe' })).toMatch('pipe or socket');
    expect(await fails('Grep', { pattern: 'x' }, { signal: AbortSignal.abort() })).toMatch('aborted');
  });
});

describe('files that may not be read', () => {
  function guarded() {
    const workspace = workspaceWith({
      'secrets/key': 'token\n',
      'secrets/a\nopen:1': 'token\n',
      open: 'token\n',
    });
    symlinkSync('secrets', workspace.path('folder-link'));
    symlinkSync('secrets/key', workspace.path('file-link'));
    const canRead = (path: string) => !path.startsWith(workspace.path('secrets/'));
    return (name: string, input: object) => workspace.ok(name, input, { canRead });
  }

  test.each(MODES)('leave no trace in Grep with %s, under any name', async (output_mode) => {
    const call = guarded();
    const input = { pattern: 'token', output_mode, head_limit: 1 };
    expect(await call('Grep', input)).toMatch(/^open(:1(:token)?)?$/);
    for (const path of ['folder-link', 'file-link', 'secrets/key']) {
      expect(await call('Grep', { ...input, path })).toBe('[No matches.]');
    }
  });

  test('leave no trace in Glob', async () => {
    const call = guarded();
    expect(await call('Glob', { pattern: '**', head_limit: 1 })).toBe('open');
    expect(await call('Glob', { pattern: 'folder-link/*' })).toBe('[No files match.]');
  });

  test('a name with a newline cannot pose as two', async () => {
    const { ok } = workspaceWith({ 'a\n2': 'x\n', 'b\n': 'x\nx\n' });
    expect(await ok('Grep', { pattern: 'x', output_mode: 'count' })).toBe('"a\\n2":1\n"b\\n":2');
    expect(await ok('Glob', { pattern: 'a*' })).toBe('"a\\n2"');
  });
});
