import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { wouldStall } from '../../src/studio/conversation/markdown-limits.ts';

test.each([
  ['lists in lists', '- '.repeat(8000)],
  ['numbered lists in quotes', `Intro\n${'> 1. '.repeat(500)}`],
  ['emphasis in emphasis', '*a '.repeat(2000) + ' a*'.repeat(2000)],
  ['brackets in many paragraphs', `${'['.repeat(900)}${']'.repeat(900)}\n\n`.repeat(20)],
  ['sheer length', 'word '.repeat(20_000)],
])('%s would stall the parser', (_what, text) => {
  expect(wouldStall(text)).toBe(true);
});

test.each([
  ['a page of the manual', readFileSync('docs/server.md', 'utf8')],
  ['a long rule', '-'.repeat(200)],
  ['much emphasis in short paragraphs', '**Total** of `a_b` in [c](d)\n\n'.repeat(1000)],
])('%s is parsed', (_what, text) => {
  expect(wouldStall(text)).toBe(false);
});
