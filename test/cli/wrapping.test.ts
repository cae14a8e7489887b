import { stripVTControlCharacters } from 'node:util';
import { expect, it } from 'vitest';
import { wrap } from '../../src/cli/console/terminal-page.ts';

it.each([
  ['plain', 'one two three'],
  ['coloured', '\x1b[2mone two three\x1b[22m'],
])('a %s line that fills its row starts the next without a space', (_, line) => {
  expect(wrap(line, 7).map(stripVTControlCharacters)).toEqual(['one two', 'three']);
});
