import { access, constants } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { CommandSubject, Subject } from '../../../core/permission.ts';
import { expandGlob } from './files.ts';
import { spend, unknown, type Directory, type Line } from './line.ts';
import { beneath, isDirectory, isPathLike, resolvePath } from './paths.ts';
import { reading, type Effect } from './programs/effect.ts';
import { readArguments } from './programs/flags.ts';
import { harmOf } from './programs/harm.ts';
import { effectOf, programName } from './programs/index.ts';
import { influenceOf } from './programs/variables.ts';
import { copySubjects, trackedSubjects, useSubjects } from './uses.ts';
import { isUnknown, shown, UNKNOWN, type Spelling } from './words.ts';

/** Where the shell may be after a command has succeeded, and after it has failed. */
export interface Flow {
  ok: Directory[];
  failed: Directory[];
}

/** Where a command is judged. */
export interface Setting {
  line: Line;
  directory: Directory;
  /** Receives its subjects. */
  found: Subject[];
  /** Text that the line gives it as input. */
  input?: string;
  /** How many commands it is nested in. */
  depth: number;
  /** Judges shell text that it runs, and says where that may leave the shell. */
  script(text: string, setting: Setting): Promise<Directory[]>;
}

/** How deeply commands may nest, in wrappers, substitutions and control flow together. */
export const MAX_DEPTH = 32;

/** Judges one simple command, and whatever it starts. */
export async function judgeCommand(spellings: readonly Spelling[], setting: Setting): Promise<Flow> {
  const { line, directory, found } = setting;
  if (setting.depth > MAX_DEPTH) throw new RangeError('it nests too deeply');

  const groups: string[][] = [];
  for (const spelling of spellings) {
    const group = await expand(spelling, setting);
    spend(line, group.length);
    groups.push(group);
  }
  const words = groups.flat();
  const argv = spellings.map(({ text }) => shown(text));
  const unresolved = groups.findIndex((group) => group.some(isUnknown));
  const program = programName(words[0] ?? '');
  const harm = harmOf(program, argv.slice(1)) ?? harmOf(program, words.slice(1));

  const touches: Subject[] = [];
  const subject: CommandSubject = {
    kind: 'command',
    argv,
    touches,
    ...(spellings.some(({ glob }) => glob) && { expanded: words.map(shown) }),
    ...(unresolved >= 0 && { unresolvedFrom: unresolved }),
    ...(harm && { harm }),
  };
  found.push(subject);
  const inner = { ...setting, found: touches, depth: setting.depth + 1 };

  if (words[0] === 'cd' || words[0] === 'pushd' || words[0] === 'popd') {
    subject.transparent = true;
    return changeDirectory(words, inner);
  }

  const effect = effectOf(words, setting.input);
  inner.directory = effect.directory === undefined ? directory : enter(directory, effect.directory);
  subject.transparent = await isTransparent(effect, inner);

  await judgePaths(effect, inner);
  const after = [directory, ...(await judgeStarted(effect, inner))];
  line.changed ||= !subject.transparent || touches.some(({ kind }) => kind === 'write');
  return { ok: after, failed: after };
}

/** Subjects for setting variables that steer later commands. */
export function assignmentSubjects(names: readonly string[]): Subject[] {
  return names
    .filter((name) => influenceOf(name) === 'steers')
    .map((name) => unknown('command', `Setting ${shown(name)} can change what a command does.`, true));
}

async function expand({ text, glob }: Spelling, { line, directory }: Setting): Promise<string[]> {
  if (glob === undefined || isUnknown(text)) return [text];

  // A file made earlier in the line could match, and be taken for a flag or a program's name.
  const stale = line.changed && /^[^/]*[*?[]/.test(glob);
  const start = glob.startsWith('/') ? '/' : directory;
  const matches = start === undefined ? undefined : await expandGlob(glob, start, line.quota);
  if (!matches || matches.length > line.words) return [UNKNOWN + text];
  if (stale) return [...matches, UNKNOWN + text];
  return matches.length > 0 ? matches : [text];
}

function enter(directory: Directory, path: string): Directory {
  if (isUnknown(path) || !isPathLike(path)) return undefined;
  return directory === undefined && !path.startsWith('/') ? undefined : beneath(directory ?? '/', path);
}

async function changeDirectory(
  [name, ...args]: string[],
  { line, directory, found }: Setting,
): Promise<Flow> {
  const { operands, unclear } = readArguments(args, '');
  const [operand = name === 'cd' ? line.site.within.home : '-', ...extra] = operands;
  const lost = unclear || extra.length > 0 || name === 'popd' || /^[-+]/.test(operand);

  const physical = lost ? undefined : enter(directory, operand);
  if (physical === undefined) {
    found.push(unknown('read', 'The directory that it moves to is known only when the line runs.'));
    return { ok: [undefined], failed: [directory] };
  }

  // The shell drops `name/..` as text, and follows links only if that leads nowhere.
  const logical = resolve(physical);
  const exists = await isDirectory(logical);
  const plain = (await resolvePath(logical, '/')) === (await resolvePath(physical, '/'));
  const ok = plain ? [logical] : [logical, await resolvePath(physical, '/')];
  for (const path of ok) found.push(...(await useSubjects({ kind: 'read', path }, directory, line)));

  const enterable = await access(physical, constants.X_OK).then(
    () => exists,
    () => false,
  );
  return { ok, failed: enterable && !line.changed ? [] : [directory] };
}

async function isTransparent(effect: Effect, { line, directory }: Setting): Promise<boolean> {
  if (!effect.transparent || effect.unclear || effect.opaque) return false;
  if (effect.assigns?.some((name) => influenceOf(name) !== 'none')) return false;
  if (!effect.usesRepository) return true;
  return directory !== undefined && (await resolvePath(directory, '/')) === line.site.within.root;
}

async function judgePaths(effect: Effect, { line, directory, found }: Setting): Promise<void> {
  const { unclear, contained } = effect;
  if (unclear && contained) found.push(unknown('read', unclear), unknown('write', unclear));
  else if (unclear) found.push(unknown('command', unclear));
  if (effect.opaque) found.push(unknown('command', effect.opaque, true));
  found.push(...assignmentSubjects(effect.assigns ?? []));

  const compared = effect.compares ?? [];
  const areTrees = await Promise.all(compared.map((path) => isDirectory(beneath(directory ?? '/', path))));
  const named = [...(effect.uses ?? []), ...(areTrees.every(Boolean) ? reading(compared, {}) : [])];

  const uses = await Promise.all(named.map((use) => useSubjects(use, directory, line)));
  const copies = effect.copies ? await copySubjects(effect.copies, directory, line) : [];
  const tracked = effect.tracked ? await trackedSubjects(effect.tracked === 'possible', directory, line) : [];
  for (const subject of [...uses, copies, tracked].flat()) found.push(subject);

  if (effect.source === undefined) return;
  const source = enter(directory, effect.source);
  const fresh =
    source === undefined ||
    /^\/(?:dev|proc)\//.test(resolve(source)) ||
    line.written.has(await resolvePath(source, '/'));
  if (fresh) found.push(unknown('command', 'It runs code that the line itself supplies.', true));
}

/** Judges the commands and scripts that a program starts, and says where they may leave the calling shell. */
async function judgeStarted(effect: Effect, setting: Setting): Promise<Directory[]> {
  const after: Directory[] = [];

  for (const words of effect.runs ?? []) {
    if (words.length === 0) continue;

    const position = setting.found.length;
    const { ok, failed } = await judgeCommand(
      words.map((text) => ({ text })),
      setting,
    );
    after.push(...ok, ...failed);

    const started = setting.found[position];
    if (effect.vouches && started?.kind === 'command') started.transparent = true;
  }

  for (const script of effect.scripts ?? []) {
    if (isUnknown(script))
      setting.found.push(unknown('command', 'It runs text that is built as the line runs.'));
    after.push(...(await setting.script(shown(script), setting)));
  }
  return effect.inShell ? after : [];
}
