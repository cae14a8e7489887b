import { execFileSync } from 'node:child_process';
import { appendFileSync, symlinkSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readPage } from '../../../src/tools/workspace/files/page.ts';
import { folderWith, installed, workspaceWith } from './harness.ts';

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/** A PDF whose page n says "Sheet n". */
function pdfOf(count: number) {
  const numbers = Array.from({ length: count }, (_, index) => index + 1);
  const font = '/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>';
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    `<</Type/Pages/Count ${count}/Kids[${numbers.map((n) => `${2 * n + 1} 0 R`).join(' ')}]>>`,
    ...numbers.flatMap((n) => {
      const drawing = `BT /F 12 Tf 9 50 Td (Sheet ${n}) Tj ET`;
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]${font}/Contents ${2 * n + 2} 0 R>>`,
        `<</Length ${drawing.length}>>\nstream\n${drawing}\nendstream`,
      ];
    }),
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('');
  return `%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`;
}

describe('text', () => {
  test.each([
    ['LF', 'one\ncafé\n'],
    ['no final newline', 'one\ncafé'],
    ['CRLF', 'one\r\ncafé\r\n'],
    ['a BOM and mixed endings', '\uFEFFone\r\ncafé\n'],
  ])('numbers the lines of a file with %s', async (_name, content) => {
    const { ok } = workspaceWith({ 'a.txt': content });
    expect(await ok('Read', { file_path: 'a.txt' })).toBe('     1\tone\n     2\tcafé');
  });

  test('says where the next page starts, and where the file ends', async () => {
    const { ok, fails, path } = workspaceWith({ a: '1\n2\n3\n' });
    expect(await ok('Read', { file_path: path('a'), offset: 2, limit: 1 })).toBe(
      '     2\t2\n[The file goes on. Read on with offset 3.]',
    );
    expect(await ok('Read', { file_path: 'a', offset: 3, limit: 1 })).toBe('     3\t3');
    expect(await fails('Read', { file_path: 'a', offset: 4 })).toBe('a ends at line 3, before offset 4.');
  });

  test('cuts a long line between characters, and ends a wide page early', async () => {
    const { ok } = workspaceWith({
      long: `x${'😀'.repeat(9000)}\nnext`,
      wide: `${'x'.repeat(992)}\n`.repeat(500),
    });
    expect(await ok('Read', { file_path: 'long' })).toBe(
      `     1\tx${'😀'.repeat(999)} [… line cut]\n     2\tnext`,
    );
    expect(await ok('Read', { file_path: 'wide' })).toMatch(/Read on with offset 101\.]$/);
  });

  test('a page is the same wherever the chunks break', async () => {
    const line = fc.string({ unit: fc.constantFrom('a', 'é', '😀', ' '), maxLength: 5 });
    const small = fc.integer({ min: 1, max: 6 });
    await fc.assert(
      fc.asyncProperty(fc.array(line), small, small, small, async (lines, size, offset, limit) => {
        const bytes = Buffer.from(lines.map((text) => `${text}\r\n`).join(''));
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
          bytes.subarray(index * size, (index + 1) * size),
        );
        const page = await readPage(chunks, { offset, limit });
        expect(page.lines.map((text) => text.slice(7))).toEqual(lines.slice(offset - 1, offset - 1 + limit));
        expect(page.more).toBe(lines.length > offset - 1 + limit);
      }),
      { seed: 1 },
    );
  });

  test('reads past a line too long for a string, but will not change such a file', async () => {
    const { ok, fails, path } = workspaceWith({ big: 'x'.repeat(10_000) });
    truncateSync(path('big'), 600 * 1024 * 1024);
    appendFileSync(path('big'), '\nend\n');

    expect(await ok('Read', { file_path: 'big' })).toBe(
      `     1\t${'x'.repeat(2000)} [… line cut]\n     2\tend`,
    );
    expect(await fails('Edit', { file_path: 'big', old_string: 'end', new_string: '' })).toMatch(
      'up to 32 MiB',
    );
  });

  test('says when a file is empty, not UTF-8 or has lone carriage returns', async () => {
    const { ok } = workspaceWith({ empty: '', mac: 'a\rb\r', old: Buffer.from('café', 'latin1') });
    expect(await ok('Read', { file_path: 'empty' })).toBe('[empty is empty.]');
    expect(await ok('Read', { file_path: 'mac' })).toMatch('lone CR');
    expect(await ok('Read', { file_path: 'old' })).toMatch(/caf\uFFFD\n\[This file is not UTF-8/);
  });
});

describe('other things', () => {
  test('an image is known by its content, not its name', async () => {
    const { call, ok } = workspaceWith({ 'shot.jpg': PNG, 'notes.png': 'words' });
    expect((await call('Read', { file_path: 'shot.jpg' })).content).toEqual([
      { type: 'image', mediaType: 'image/png', data: PNG.toString('base64') },
    ]);
    expect(await ok('Read', { file_path: 'notes.png' })).toBe('     1\twords');
  });

  test.each([
    [{ file_path: 'missing' }, 'missing does not exist'],
    [{ file_path: 'text/under' }, 'does not exist'],
    [{ file_path: '.' }, '. is a directory'],
    [{ file_path: 'pipe' }, 'device, pipe or socket'],
    [{ file_path: '/dev/zero' }, 'device, pipe or socket'],
    [{ file_path: 'loop' }, 'Too many symbolic links'],
    [{ file_path: 'binary' }, 'binary file (3 bytes)'],
    [{ file_path: 'wide' }, 'UTF-16'],
    [{ file_path: 'huge.png' }, 'over the limit of 3.75 MiB'],
    [{ file_path: 'text', pages: '1' }, 'not a PDF'],
    [{ file_path: 'a\0b' }, 'NUL'],
    [{ file_path: 'text', ofset: 2 }, 'ofset'],
  ])('%j is refused with its cause', async (input, cause) => {
    const { fails, path } = workspaceWith({
      text: 'words',
      binary: 'a\0b',
      wide: Buffer.from('\uFEFFwords', 'utf16le'),
      'huge.png': PNG,
    });
    truncateSync(path('huge.png'), 4 * 1024 * 1024);
    execFileSync('mkfifo', [path('pipe')]);
    symlinkSync('loop', path('loop'));
    expect(await fails('Read', input)).toMatch(cause);
  });

  test('a PDF without Poppler says what is needed', async () => {
    const PATH = folderWith();
    for (const program of ['bash', 'cat']) symlinkSync(`/bin/${program}`, `${PATH}/${program}`);
    const { fails } = workspaceWith({ 'a.pdf': pdfOf(1) }, { env: { PATH } });
    expect(await fails('Read', { file_path: 'a.pdf' })).toMatch("needs Poppler's pdftotext");
  });
});

describe.skipIf(!installed('pdftotext'))('PDFs (needs pdftotext)', () => {
  test('a short one is shown whole', async () => {
    const { ok } = workspaceWith({ "it's.pdf": pdfOf(2) });
    expect(await ok('Read', { file_path: "it's.pdf" })).toBe(
      '[Page 1 of 2]\nSheet 1\n\n[Page 2 of 2]\nSheet 2',
    );
  });

  test('a long one needs a range of up to twenty pages', async () => {
    const { ok, fails } = workspaceWith({ 'a.pdf': pdfOf(25), 'bad.pdf': '%PDF-1.4 nothing' });
    expect(await fails('Read', { file_path: 'a.pdf' })).toMatch('has 25 pages');
    expect(await ok('Read', { file_path: 'a.pdf', pages: '25-30' })).toBe('[Page 25 of 25]\nSheet 25');
    for (const pages of ['1-21', '0', '26', '3-2', '1; ls']) {
      expect(await fails('Read', { file_path: 'a.pdf', pages })).toMatch('between 1 and 25');
    }
    expect(await fails('Read', { file_path: 'bad.pdf' })).toMatch('damaged');
  });
});
