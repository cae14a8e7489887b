import { lstat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import type { PathSubject, Subject } from '../../../core/permission.ts';
import { listSearched, listTracked, listTree } from './files.ts';
import { unknown, type Directory, type Line } from './line.ts';
import { beneath, isDirectory, isPathLike, locate } from './paths.ts';
import type { Effect, Use } from './programs/effect.ts';
import { notUnderstood } from './programs/flags.ts';
import { isUnknown, PIPE } from './words.ts';

const STREAMS = {
  read: new Set(['/dev/null', '/dev/stdin', '/dev/zero', '/dev/urandom', PIPE]),
  write: new Set(['/dev/null', '/dev/stdout', '/dev/stderr', PIPE]),
};

/** Paths that mean one thing to us and another to the shell. */
const PER_PROCESS = /^\/(?:proc\/(?:self|thread-self|\d+)|dev\/(?:fd|tcp|udp|std\w+))(?:\/|$)/;

/** The subjects for one path in a command that runs in `directory`. */
export async function useSubjects(use: Use, directory: Directory, line: Line): Promise<Subject[]> {
  const { kind, path, descent, possible } = use;
  if (path === '' || STREAMS[kind].has(path)) return [];
  if (isUnknown(path)) return [unknown(kind, notUnderstood(path), possible)];
  if (directory === undefined && !path.startsWith('/')) {
    return [unknown(kind, 'The directory that it runs in is known only when the line runs.', possible)];
  }

  const target = beneath(directory ?? '/', path);
  if (!isPathLike(target)) return possible ? [] : [unknown(kind, 'A path is too long.')];
  const doubts = line.relinked
    ? [unknown(kind, 'A link made earlier in the line may lead elsewhere.', possible)]
    : [];
  if (possible && !(await lstat(target).catch(() => false))) return doubts;

  const subject: PathSubject = { ...(await locate(kind, target, line.site)), ...(possible && { possible }) };
  if ([resolve(target), subject.path].some((name) => PER_PROCESS.test(name))) {
    doubts.push(unknown(kind, notUnderstood(path), possible));
  }
  if (kind === 'write') line.written.add(subject.path);
  if (!descent || !(await isDirectory(subject.path))) return [subject, ...doubts];

  // What ripgrep ignores now says nothing once the line may have changed an ignore file.
  const filters = line.changed || descent.ripgrep?.some(isUnknown) ? undefined : descent.ripgrep;
  const searched = filters && (await listSearched({ path, real: subject.path }, filters, directory ?? '/'));
  const entries = searched ?? (await listTree(subject.path, descent, line.quota))?.entries;

  if (!entries) doubts.push(unknown(kind, `${path} holds too many files to check.`, possible));
  return [{ ...subject, recursive: true, entries }, ...doubts];
}

/** The subjects of a copy: each source is read, and written under its new name. */
export async function copySubjects(
  { sources, target, onto, links }: NonNullable<Effect['copies']>,
  directory: Directory,
  line: Line,
): Promise<Subject[]> {
  const subjects: Subject[] = [];
  const exists = await isDirectory(beneath(directory ?? '/', target));
  let relinks = links;

  for (const source of sources) {
    const read = await useSubjects({ kind: 'read', path: source, descent: {} }, directory, line);
    const origin = read.find((subject): subject is PathSubject => subject.kind === 'read');
    const inner = origin?.entries?.map((entry) => entry.slice(origin.path.length)) ?? [];
    relinks ||= origin !== undefined && (await holdsLinks(beneath(directory ?? '/', source), line));
    subjects.push(...read);

    // An earlier command may have made or removed the target, so both outcomes count.
    const into = !onto && (exists || line.changed) ? [`${target}/${basename(source)}`] : [];
    for (const path of onto || !exists ? [target, ...into] : into) {
      for (const subject of await useSubjects({ kind: 'write', path }, directory, line)) {
        if (subject.kind !== 'write' || !origin?.recursive) subjects.push(subject);
        else {
          subjects.push({ ...subject, recursive: true, entries: inner.map((entry) => subject.path + entry) });
          // A link that is already there would carry the copy elsewhere.
          if (await holdsLinks(subject.path, line))
            subjects.push(unknown('write', `${path} holds symlinks.`));
        }
      }
    }
  }
  line.relinked ||= relinks;
  return subjects;
}

async function holdsLinks(path: string, line: Line): Promise<boolean> {
  const entry = await lstat(path).catch(() => undefined);
  if (!entry?.isDirectory()) return entry?.isSymbolicLink() ?? false;
  return (await listTree(path, {}, line.quota))?.hasLinks ?? true;
}

/** The subjects of a Git command that shows the contents of tracked files. */
export async function trackedSubjects(
  possible: boolean,
  directory: Directory,
  line: Line,
): Promise<Subject[]> {
  const subject = directory === undefined ? undefined : await locate('read', directory, line.site);
  const entries = subject && (await (line.tracked[subject.path] ??= listTracked(subject.path)));
  if (!subject || !entries)
    return [unknown('read', 'The files in the repository could not be listed.', possible)];

  return [{ ...subject, recursive: true, entries, ...(possible && { possible, versioned: true }) }];
}
