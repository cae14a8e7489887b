import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { permissionModeSchema } from '../../src/core/permission.ts';
import { shellSubjects } from '../../src/tools/workspace/subjects/index.ts';
import { createProject, judge } from './project.ts';

const { cwd, shell } = createProject();

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
const deny = ['Bash(rm:*)', 'Bash(git push:*)', 'Read(./secrets/**)', 'Edit(src/**)'];
const broad = ['Bash', 'Bash(*)', 'Bash(rm:*)', 'Bash(git:*)', 'Read(**)', 'Edit(**)'];

const denied = fc.constantFrom(
  'rm x',
  '/bin/rm -f x',
  `"r"'m' x`,
  String.raw`\rm x`,
  'git push',
  'git -C . push origin',
  `cat ${cwd}/secrets/plan.txt`,
  `head ${cwd}/links/plan`,
  `tee ${cwd}/src/a.ts`,
);
const prefix = fc.constantFrom(
  'env',
  'env A=1',
  'command',
  'sudo',
  'timeout 5',
  'nice -n 1',
  'nohup',
  'xargs',
  'stdbuf -oL',
);
const other = fc.constantFrom(
  'ls',
  'true',
  'npm test',
  'echo "a;b"',
  "echo '#'",
  'cd docs',
  'x=1',
  'cat README.md',
);

type Join = (inner: string, other: string) => string;

/** Joins that leave the command in plain sight. */
const VISIBLE: Join[] = [
  ...[';', '&&', '||', '|', '|&', '&', '\n', ' # note\n'].flatMap((operator): Join[] => [
    (inner, other) => `${other} ${operator} { ${inner}\n}`,
    (inner, other) => `{ ${inner}\n} ${operator} ${other}`,
  ]),
  (inner, other) => `${other}; ${inner}`,
  (inner, other) => `${inner}\n${other}`,
  (inner) => `( ${inner}\n)`,
  (inner) => `echo $( ${inner}\n)`,
  (inner) => `echo "a $( ${inner}\n) b"`,
  (inner) => `echo \`${inner.replace(/[\\`$]/g, '\\$&')}\n\``,
  (inner) => `echo \${x:-$( ${inner}\n)}`,
  (inner) => `echo $(( $( ${inner}\n) + 1 ))`,
  (inner) => `value=$( ${inner}\n) ls`,
  (inner) => `export value="$( ${inner}\n)"`,
  (inner) => `list=(a $( ${inner}\n))`,
  (inner) => `cat <( ${inner}\n)`,
  (inner) => `ls > >( ${inner}\n)`,
  (inner) => `cat <<< "$( ${inner}\n)"`,
  (inner) => `cat <<END${inner.length}\n$( ${inner}\n)\nEND${inner.length}`,
  (inner) => `[[ -n $( ${inner}\n) ]]`,
  (inner, other) => `if ${other}; then ${inner}\nfi`,
  (inner, other) => `if ${other}; then :; elif ${inner}\nthen :; fi`,
  (inner, other) => `until ${inner}\ndo ${other}; done`,
  (inner) => `for each in a b; do ${inner}\ndone`,
  (inner) => `case a in b) ;; *) ${inner}\n;; esac`,
  (inner) => `task() { ${inner}\n}; task`,
  (inner) => `eval ${quote(inner)}`,
  (inner) => `bash -c ${quote(inner)}`,
  (inner) => `sh -ec ${quote(inner)}`,
  (inner) => `bash <<< ${quote(inner)}`,
  (inner) => `trap ${quote(inner)} EXIT`,
  (inner) => `find docs -exec bash -c ${quote(inner)} \\;`,
];

/** Joins that turn it into data first. */
const HIDDEN: Join[] = [
  (inner) => `echo ${quote(inner)} | bash`,
  (inner) => `code=${quote(inner)}; eval "$code"`,
  (inner) => `code=${quote(inner)}; bash -c "$code"`,
  (inner) => `code=${quote(`a[$( ${inner}\n)]`)}; echo $((code))`,
  (inner) => `code=${quote(`$( ${inner}\n)`)}; echo \${code@P}`,
  (inner) => `echo ${quote(inner)} > ${cwd}/new.sh; . ${cwd}/new.sh`,
  (inner) => `echo ${quote(inner)} | xargs -0 bash -c`,
  (inner) => `su -c ${quote(inner)}`,
];

function lines(joins: Join[]) {
  const steps = fc.array(fc.tuple(fc.constantFrom(...joins), other), { minLength: 1, maxLength: 4 });
  return fc
    .tuple(denied, fc.array(prefix, { maxLength: 2 }), steps)
    .map(([command, prefixes, chosen]) =>
      chosen.reduce((line, [join, neighbour]) => join(line, neighbour), [...prefixes, command].join(' ')),
    );
}

async function behaviours(line: string) {
  const subjects = await shellSubjects(line, cwd);
  const offered = judge('Bash', subjects).decision;
  const grants = [...broad, ...((offered.behavior === 'ask' && offered.rules) || [])];
  return permissionModeSchema.options.map(
    (mode) => judge('Bash', subjects, { mode, deny, allow: broad, grants }).decision.behavior,
  );
}

describe('a denied command joined to others', () => {
  it('is denied in every mode, whatever is allowed or remembered', async () => {
    const property = fc.asyncProperty(lines(VISIBLE), async (line) => {
      expect(new Set(await behaviours(line))).toEqual(new Set(['deny']));
    });
    await fc.assert(property, { seed: 4, numRuns: 600 });
  });

  it('is never allowed, even when it is passed around as text', async () => {
    const property = fc.asyncProperty(lines([...VISIBLE, ...HIDDEN, ...HIDDEN, ...HIDDEN]), async (line) => {
      expect(await behaviours(line)).not.toContain('allow');
    });
    await fc.assert(property, { seed: 9, numRuns: 600 });
  });
});

describe('a remembered command', () => {
  const word = fc.string({ unit: fc.constantFrom(...`ab *?:'"\\()$;|-é`.split('')), maxLength: 6 });
  const words = fc.array(word, { maxLength: 3 });

  it('allows the same words again, and no others', async () => {
    const property = fc.asyncProperty(words, words, async (first, second) => {
      const line = (args: string[]) => ['deploy', ...args.map(quote)].join(' ');
      const asked = await shell(line(first));
      const grants = asked.behavior === 'ask' ? asked.rules : [];

      expect((await shell(line(first), { grants })).behavior).toBe('allow');
      expect((await shell(line([...first, 'more']), { grants })).behavior).toBe('ask');
      expect((await shell(line(second), { grants })).behavior).toBe(
        line(first) === line(second) ? 'allow' : 'ask',
      );
    });
    await fc.assert(property, { seed: 2, numRuns: 150 });
  });
});
