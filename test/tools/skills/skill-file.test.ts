import { expect, it } from 'vitest';
import { parseSkillFile } from '../../../src/tools/skills/skill-file.ts';

const file = (frontMatter) => `---\n${frontMatter}\n---\n\nStep one.\n\n---\nStep two.\n`;

it('keeps the body whole, rules included', () => {
  expect(parseSkillFile(file('name: a\ndescription: b\nmetadata:\n  version: 1'))).toEqual({
    name: 'a',
    description: 'b',
    body: 'Step one.\n\n---\nStep two.',
    hidden: false,
  });
});

it.each([
  ['description: Use when: asked about issue #4', 'Use when: asked about issue #4'],
  ['description: [beta] *Fast* `pdf` help', '[beta] *Fast* `pdf` help'],
  ['description: "Quoted: \\"yes\\""', 'Quoted: "yes"'],
  ['description: >\n  Folded\n  text', 'Folded text'],
  ['description: |\n  One\n  - two', 'One - two'],
  ['description: Wrapped\n  by hand', 'Wrapped by hand'],
  ['description:\u00A0From\u00A0a page', 'From a page'],
  ['Description: 2048', '2048'],
])('reads %j as one line of text', (line, description) => {
  expect(parseSkillFile(file(`name: a\n${line}`)).description).toBe(description);
});

it.each([
  ['', 'does not begin with front matter'],
  ['# Title\n---\nname: a\n---', 'does not begin with front matter'],
  ['---\nname: a', 'no closing "---"'],
  [file('description: b'), 'has no name'],
  [file('name: a\ndescription:'), 'has no description'],
  [file('name: [a]\ndescription: b'), 'its name is not text'],
  [file('name: a\nname: b\ndescription: c'), 'not valid YAML (line 3'],
  [file(`name: ${'a'.repeat(65)}\ndescription: b`), 'its name is longer than 64'],
  [file(`name: a\nx: ${'['.repeat(20_000)}`), 'front matter is longer than'],
])('says what is wrong with bad file %#', (text, reason) => {
  expect(() => parseSkillFile(text)).toThrow(reason);
});
