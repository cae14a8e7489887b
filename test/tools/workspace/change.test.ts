import fs from 'node:fs';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { unifiedDiff } from '../../../src/tools/workspace/files/diff.ts';
import { workspaceTools } from '../../../src/tools/workspace/index.ts';
import { callerOf, workspaceWith } from './harness.ts';

const file_path = 'a';
const edit = (old_string: string, new_string: string, replace_all = false) => ({
  file_path,
  old_string,
  new_string,
  replace_all,
});

/** A workspace whose file `a` has been read. */
async function havingRead(content: string | Uint8Array, page = {}) {
  const workspace = workspaceWith({ a: content });
  await workspace.ok('Read', { file_path, ...page });
  return workspace;
}

describe('reading before writing', () => {
  test.each([
    ['Write', { file_path, content: 'new' }],
    ['Edit', edit('one', 'new')],
  ])('%s needs a read, and another after a change that keeps size and time', async (name, input) => {
    const { ok, fails, path, contentOf } = workspaceWith({ a: 'one 1' });
    fs.utimesSync(path('a'), 1000, 1000);
    expect(await fails(name, input)).toMatch('Read it first');

    await ok('Read', { file_path });
    fs.writeFileSync(path('a'), 'one 2');
    fs.utimesSync(path('a'), 1000, 1000);
    expect(await fails(name, input)).toMatch('has changed since');
    expect(contentOf('a')).toBe('one 2');

    await ok('Read', { file_path });
    fs.utimesSync(path('a'), 2000, 2000);
    await ok(name, input);
    expect(contentOf('a')).toMatch(/^new/);
  });

  test('consecutive changes need no reread', async () => {
    const { ok, contentOf } = workspaceWith();
    await ok('Write', { file_path, content: 'one' });
    await ok('Edit', edit('one', 'two'));
    await ok('Edit', edit('two', 'three'));
    await ok('Write', { file_path, content: 'four' });
    expect(contentOf('a')).toBe('four');
  });

  test('part of a file permits Edit, and only all of it permits Write', async () => {
    const { ok, fails, contentOf } = await havingRead('1\n2\n3\n', { limit: 1 });
    const write = { file_path, content: 'new' };
    await ok('Edit', edit('1', 'one'));
    expect(await fails('Write', write)).toMatch('only in part');

    await ok('Read', { file_path, limit: 1 });
    await ok('Read', { file_path, offset: 3 });
    expect(await fails('Write', write)).toMatch('offset 2');
    await ok('Read', { file_path, offset: 2 });
    await ok('Read', { file_path, limit: 1 });
    await ok('Write', write);
    expect(contentOf('a')).toBe('new');
  });

  test('a cut line, or a page of an older version, does not count as seen', async () => {
    const cut = await havingRead('x'.repeat(3000));
    expect(await cut.fails('Write', { file_path, content: '' })).toMatch('only in part');

    const older = await havingRead('1\n2\n', { limit: 1 });
    fs.writeFileSync(older.path('a'), 'changed\n2\n');
    await older.ok('Read', { file_path, offset: 2 });
    expect(await older.fails('Write', { file_path, content: '' })).toMatch('only in part');
  });

  test('parallel edits in one session all land', async () => {
    const words = Array.from({ length: 10 }, (_, index) => `word${index}`);
    const { ok, contentOf } = await havingRead(words.join(' '));
    await Promise.all(words.map((word) => ok('Edit', edit(word, word.toUpperCase()))));
    expect(contentOf('a')).toBe(words.join(' ').toUpperCase());
  });

  test('of two sessions that edit one file at once under different names, one is told it has changed', async () => {
    const first = await havingRead('left right');
    const second = callerOf(workspaceTools({ cwd: first.cwd }));
    fs.symlinkSync('a', first.path('link'));
    await second.ok('Read', { file_path: 'link' });

    const [left, right] = await Promise.all([
      first.call('Edit', edit('left', 'L')),
      second.call('Edit', { ...edit('right', 'R'), file_path: 'link' }),
    ]);
    expect([left, right].filter(({ isError }) => isError).map(({ text }) => text)).toEqual([
      'a has changed since it was read. Read it again first.',
    ]);
    expect(first.contentOf('a')).toBe(left.isError ? 'left R' : 'L right');
  });
});

describe('Edit', () => {
  test.each([
    ['dollar patterns', 'a x', edit('x', "$$ $& $1 $'"), "a $$ $& $1 $'"],
    ['dollar patterns everywhere', 'x x', edit('x', '$&$$', true), '$&$$ $&$$'],
    ['CRLF and a BOM', '\uFEFFa\r\nb\r\nc', edit('a\nb', 'x\ny\nz'), '\uFEFFx\r\ny\r\nz\r\nc'],
    ['a new line in CRLF', 'a\r\nb', edit('b', 'b\nc'), 'a\r\nb\r\nc'],
    ['a match that starts at a CRLF', 'a\r\nb\r\n', edit('\nb', ''), 'a\r\n'],
    [
      'mixed endings inside the match',
      'a\nb\r\nc\nd',
      edit('a\nb\nc\n', 'a\nb\nn\nc\n'),
      'a\nb\r\nn\r\nc\nd',
    ],
    ['each line its own ending', 'x\nx\r\n', edit('x', 'x\ny', true), 'x\ny\nx\r\ny\r\n'],
    ['CRLF given for an LF file', 'a\nb\n', edit('a\r\nb', 'x\r\ny'), 'x\ny\n'],
    ['endings changed on purpose', 'a\r\nb\r\n', edit('\r\n', '\n', true), 'a\nb\n'],
    ['wide characters', 'é😀é', edit('😀', '中'), 'é中é'],
  ])('handles %s', async (_name, before, input, after) => {
    const { ok, contentOf } = await havingRead(before);
    await ok('Edit', input);
    expect(contentOf('a')).toBe(after);
  });

  test('changes no byte outside the match, whatever the endings and encoding', async () => {
    const { ok, path, contentOf } = workspaceWith();
    const filler = fc.string({ unit: fc.constantFrom('a', '\n', '\r\n', '\xE9', '\xC3\xA9', '\t') });
    await fc.assert(
      fc.asyncProperty(filler, fc.constantFrom('\n', '\r\n'), filler, async (head, ending, tail) => {
        fs.writeFileSync(path('a'), `${head}<1${ending}2>${tail}`, 'latin1');
        await ok('Read', { file_path });
        await ok('Edit', edit('<1\n2>', '<3\n4>'));
        expect(contentOf('a', 'latin1')).toBe(`${head}<3${ending}4>${tail}`);
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  test.each([
    ['x', edit('x', 'x'), 'are the same'],
    ['x', edit('', 'y'), 'cannot be empty'],
    ['x', edit('y', 'z'), 'not found'],
    ['', edit('y', 'z'), 'is empty'],
    ['a\rb\r', edit('a\nb', 'c'), 'lone CR'],
    ['a  \r\nb', edit('a\nb', 'c'), 'spaces at the ends'],
    ['x x x', edit('x', 'y'), 'occurs 3 times'],
    ['aaa', edit('aa', 'b'), 'occurs 2 times'],
    ['a\r\nb a\nb', edit('a\nb', 'c'), 'occurs 2 times'],
    ['\tx', edit('  x', 'y'), 'different whitespace'],
    ['x', edit('     1\tx', 'y'), 'line numbers'],
    ['e\u0301', edit('é', 'e'), 'accents'],
    ['x', edit('x', '\uD800'), 'surrogate'],
    [Buffer.from('café x', 'latin1'), edit('x', 'é'), 'must be ASCII'],
    [Buffer.from('café x', 'latin1'), edit('caf\uFFFD', 'tea'), 'match only ASCII'],
    ['x'.repeat(200_000), edit('x', 'y', true), 'more than 100000'],
    ['x'.repeat(50_000), edit('x', 'y'.repeat(50_000), true), 'up to 32 MiB'],
    ['x', { ...edit('x', 'y'), file_path: 'b' }, 'does not exist'],
  ])('refusal %# names its cause and writes nothing', async (before, input, cause) => {
    const { fails, path } = await havingRead(before);
    expect(await fails('Edit', input)).toMatch(cause);
    expect(fs.readFileSync(path('a')).equals(Buffer.from(before))).toBe(true);
  });
});

describe('Write', () => {
  test('makes folders, and writes a new file exactly as given', async () => {
    const { ok, contentOf } = workspaceWith();
    expect(await ok('Write', { file_path: 'x/y/z', content: 'a\r\nb\n' })).toBe('Created x/y/z.');
    expect(contentOf('x/y/z')).toBe('a\r\nb\n');
  });

  test.each([
    ['\uFEFFa\r\nb\r\n', 'a\nc\n', '\uFEFFa\r\nc\r\n'],
    ['\uFEFFa\r\nb\nc\r\n', 'a\nb\nn\nc\n', '\uFEFFa\r\nb\nn\nc\r\n'],
    ['a\n', 'a\r\n', 'a\r\n'],
  ])('over %j, %j becomes %j', async (before, content, after) => {
    const { ok, contentOf } = await havingRead(before);
    await ok('Write', { file_path, content });
    expect(contentOf('a')).toBe(after);
  });

  test('will not replace bytes that Read could not show', async () => {
    const { fails } = await havingRead(Buffer.from('café', 'latin1'));
    expect(await fails('Write', { file_path, content: 'caf\uFFFD!' })).toMatch('not UTF-8');
  });

  test('replaces the file in one step, keeping its mode and the link to it', async () => {
    const { ok, cwd, path, contentOf } = await havingRead('old');
    fs.chmodSync(path('a'), 0o751);
    fs.symlinkSync('a', path('link'));
    const reader = fs.openSync(path('a'), 'r');

    await ok('Write', { file_path: 'link', content: 'new' });
    expect([fs.readFileSync(reader, 'utf8'), contentOf('a')]).toEqual(['old', 'new']);
    fs.closeSync(reader);
    expect(fs.readlinkSync(path('link'))).toBe('a');
    expect(fs.statSync(path('a')).mode & 0o777).toBe(0o751);
    expect(fs.readdirSync(cwd).sort()).toEqual(['a', 'link']);
  });

  test('writes nothing once interrupted, nor to a directory', async () => {
    const { fails, cwd } = workspaceWith();
    await fails('Write', { file_path, content: '' }, { signal: AbortSignal.abort() });
    expect(await fails('Write', { file_path: '.', content: '' })).toMatch('is a directory');
    expect(await fails('Write', { file_path: 'new/', content: '' })).toMatch('must name a file');
    expect(fs.readdirSync(cwd)).toEqual([]);
  });
});

describe('previews', () => {
  test('show a unified diff and change nothing', async () => {
    const before = '1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n';
    const { preview, contentOf } = await havingRead(before);
    expect(await preview('Edit', edit('5', 'five'))).toEqual({
      description: 'Edit a',
      diff: '--- a\n+++ a\n@@ -2,5 +2,5 @@\n 2\n 3\n 4\n-5\n+five\n 6\n',
    });
    expect(await preview('Write', { file_path: 'b', content: 'x\n' })).toEqual({
      description: 'Create b',
      diff: '--- /dev/null\n+++ b\n@@ -0,0 +1,1 @@\n+x\n',
    });
    expect(contentOf('a')).toBe(before);
  });

  test('reveal nothing of an unread file, and do not open a pipe or device', async () => {
    const { preview } = workspaceWith({ a: 'secret' });
    expect(await preview('Write', { file_path, content: 'x' })).toEqual({
      description: 'Overwrite a',
      headsUp: expect.stringContaining('Read it first'),
    });
    expect(await preview('Edit', edit('secret', 'x'))).toEqual(await preview('Edit', edit('guess', 'x')));
    expect((await preview('Write', { file_path: '/dev/zero', content: '' })).headsUp).toMatch('device');
  });

  test('applying the diff gives the new text', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', 'b\n', '\n'), maxLength: 14 });
    await fc.assert(
      fc.asyncProperty(text, text, text, text, async (head, old, next, tail) => {
        const [before, after] = [head + old + tail, head + next + tail];
        expect(applyPatch(before, await unifiedDiff('a', before, after))).toBe(after);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  test.each([20_000, 500_000])('a rewrite of %i lines gives a bounded diff', async (length) => {
    const lines = (word: string) => Array.from({ length }, (_, index) => `${word} ${index}\n`).join('');
    const diff = await unifiedDiff('a', lines('old'), lines('new'));
    expect(diff.length).toBeLessThan(41_000);
    expect(diff).toMatch(/-old 0\n.*characters omitted.*\+new \d+9999\n$/s);
  });
});
