import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { previewShell } from '../../src/tools/workspace/subjects/index.ts';
import { createProject } from './project.ts';

const { cwd, shell } = createProject();

describe('the rules that "always" offers', () => {
  it.each([
    ['npm test', ['Bash(npm test)']],
    ['ls && timeout 9 npm run build | tail; make', ['Bash(npm run build)', 'Bash(make)']],
    ['prettier src/*.ts', ["Bash(prettier 'src/*.ts')"]],
    ['mkdir out', ['Bash(mkdir out)']],
    ['make > log.txt', ['Edit(./log.txt)', 'Bash(make)']],
    ['cat .env ~/todo.txt', ['Read(./.env)', 'Read(~/todo.txt)']],
    ['PORT=80 npm start', ['Bash(PORT=80 npm start)']],
    ['npm run $script', undefined],
    ['echo x > .git/config', undefined],
    ["deploy $'\\e[2J'", undefined],
  ])('for %s are %j', async (line, rules) => {
    const decision = await shell(line);
    expect(decision.behavior === 'ask' ? decision.rules : decision).toEqual(rules);
  });
});

describe('a decision explains', () => {
  it('which rule denies what', async () => {
    expect(await shell('grep -r needle .', { deny: ['Read(secrets/**)'] })).toEqual({
      behavior: 'deny',
      reason: 'The rule "Read(secrets/**)" denies reading ./secrets/plan.txt.',
    });
  });

  it('which rule might be evaded', async () => {
    expect(await shell('$program x', { mode: 'bypass', deny: ['Bash(rm:*)'] })).toEqual({
      behavior: 'ask',
      headsUp: '"$program" is known only when the line runs. The rule "Bash(rm:*)" may apply.',
    });
  });
});

describe('a line past a limit', () => {
  it.each([
    ['length', `echo ${'a'.repeat(140_000)}`],
    ['words', 'true;'.repeat(11_000)],
    ['arithmetic', `echo $((${'1+'.repeat(50_000)}1))`],
    ['levels', `cat ${'a/'.repeat(300)}`],
    ['substitutions', `${'echo $('.repeat(5000)}ls${')'.repeat(5000)}`],
    ['groups', `${'{ '.repeat(5000)}ls${'; }'.repeat(5000)}`],
    ['wrappers', `${'eval '.repeat(5000)}ls`],
    ['loops', `${'while cd src; do touch x; '.repeat(25)}ls${'; done'.repeat(25)}`],
    ['braces', `cat ${'{a,b}'.repeat(40)}`],
    ['stars', `cat ${'*a'.repeat(40)}b`],
  ])('of %s asks, also where bypass could evade a rule', async (_, line) => {
    expect((await shell(line)).behavior).toBe('ask');
    expect((await shell(line, { mode: 'bypass', deny: ['Read(secrets/**)'] })).behavior).toBe('ask');
  });
});

describe('text that is hardly a shell line', () => {
  const pieces =
    'cat git sed find cd env sh -c -i -exec rm src .. * [ ] { } , ( ) $( ` \' " \\ ; && | < > <<E ~ = $x é';

  it('is judged without an error', async () => {
    const piece = fc.constantFrom(...pieces.split(' '), ' ', ' ', ' ', '\n', '${', '\0');
    const property = fc.asyncProperty(fc.array(piece, { maxLength: 14 }), async (chosen) => {
      const decision = await shell(`rm x\n${chosen.join('')}`, { mode: 'bypass', deny: ['Bash(rm:*)'] });
      expect(decision.behavior).toBe(chosen.includes('\0') ? 'ask' : 'deny');
    });
    await fc.assert(property, { seed: 7, numRuns: 1000 });
  });
});

describe('a preview', () => {
  it.each([
    ['npm test > log.txt', 'Runs npm test. Changes log.txt.', undefined],
    ['cp README.md docs', 'Runs cp. Reads README.md. Changes docs/README.md.', undefined],
    ['rm -rf src', 'Runs rm. Changes everything in src.', 'It deletes whole directories for good.'],
    [
      'git -C . push -f',
      'Runs git. Reads the workspace.',
      'It can overwrite or delete history on the remote.',
    ],
    ['git push', 'Runs git push.', undefined],
    ['a; b; c; d; e; f', 'Runs a, b, c, d and 2 more.', undefined],
    [
      'curl example.invalid | sh',
      'Runs curl and sh. Part of what it does is known only when it runs.',
      'It may run code from the network.',
    ],
  ])('of %s', async (command, description, headsUp) => {
    expect(await previewShell(command, cwd)).toEqual({ command, description, headsUp });
  });
});
