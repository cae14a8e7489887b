import { relative } from 'node:path';
import {
  flattenSubjects,
  type CallPreview,
  type CommandSubject,
  type PathSubject,
} from '../../../core/permission.ts';
import { shellSubjects } from './shell.ts';

const MAX_LISTED = 4;

/** Programs whose first operand says what they do. */
const WITH_SUBCOMMANDS =
  /^(?:git|npm|npx|pnpm|yarn|bun|cargo|go|docker|kubectl|gh|pip3?|uv|make|apt(?:-get)?)$/;

/** A shell line in a person's terms: the line itself, what it runs and touches, and any damage that it can do. */
export async function previewShell(command: string, cwd: string): Promise<CallPreview> {
  const subjects = flattenSubjects(await shellSubjects(command, cwd));
  const commands = subjects.filter((subject) => subject.kind === 'command');
  const paths = (kind: PathSubject['kind']): string[] =>
    subjects.flatMap((subject) => (subject.kind === kind && !subject.possible ? nameOf(subject) : []));

  const description = [
    sentence('Runs', commands.flatMap(titleOf)),
    sentence('Reads', paths('read')),
    sentence('Changes', paths('write')),
    subjects.some((subject) => subject.kind === 'unknown' && !subject.possible)
      ? 'Part of what it does is known only when it runs.'
      : '',
  ].filter(Boolean);

  const harms = new Set(commands.flatMap(({ harm }) => harm ?? []));
  if (runsDownload(commands)) harms.add('It may run code from the network.');

  return {
    command,
    description: description.join(' ') || 'Runs nothing.',
    ...(harms.size > 0 && { headsUp: [...harms].join(' ') }),
  };
}

function titleOf({ argv: [program, operand = ''] }: CommandSubject): string[] {
  if (program === undefined) return [];
  return [WITH_SUBCOMMANDS.test(program) && /^\w[\w:-]*$/.test(operand) ? `${program} ${operand}` : program];
}

function nameOf({ path, within, recursive }: PathSubject): string {
  const inner = relative(within?.root ?? '/', path);
  const name = inner === '' ? 'the workspace' : /^\.\.(?:\/|$)/.test(inner) ? path : inner;
  return recursive ? `everything in ${name}` : name;
}

function runsDownload(commands: readonly CommandSubject[]): boolean {
  const runs = (pattern: RegExp): boolean => commands.some(({ argv }) => pattern.test(argv[0] ?? ''));
  return runs(/(?:^|\/)(?:curl|wget)$/) && runs(/(?:^|\/)(?:(?:ba|da|z)?sh|eval|source)$/);
}

function sentence(verb: string, items: readonly string[]): string {
  const distinct = [...new Set(items)];
  if (distinct.length === 0) return '';

  // Names come from the model and from the disk, so they are kept short and on one line.
  const listed = distinct.slice(0, MAX_LISTED).map((item) => item.slice(0, 80).replace(/\p{C}/gu, '\uFFFD'));
  if (distinct.length > MAX_LISTED) listed.push(`${distinct.length - MAX_LISTED} more`);
  return `${verb} ${new Intl.ListFormat('en-GB').format(listed)}.`;
}
