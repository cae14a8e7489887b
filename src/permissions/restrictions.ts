import { flattenSubjects, type PathSubject, type Subject, type UnknownSubject } from '../core/permission.ts';
import { catchesCommand } from './command-pattern.ts';
import { pathCatcher } from './path-pattern.ts';
import { place, shorten, underAnyName, type PlacedPath } from './paths.ts';
import { governs, type Rule } from './rule.ts';

/** A deny or ask rule that applies to a call, or might. */
export interface Restriction {
  rule: Rule;
  /** What it applies to. Where it only might, a sentence that says why. */
  detail: string;
  certain: boolean;
}

/** The rule that restricts a call, preferring one that is certain to apply. */
export function findRestriction(
  rules: readonly Rule[],
  tool: string,
  subjects: readonly Subject[],
): Restriction | undefined {
  if (rules.length === 0) return undefined;

  const all = flattenSubjects(subjects);
  let doubtful: Restriction | undefined;

  for (const rule of rules) {
    if (rule.whole && rule.names(tool)) return { rule, detail: 'it', certain: true };

    for (const subject of all) {
      const found = restriction(rule, tool, subject);
      if (found?.certain) return found;
      doubtful ??= found;
    }
  }
  return doubtful;
}

/** Tests whether deny or ask rules take in a path at or beneath a subject, under any of its names. */
export function catcherOf(rules: readonly Rule[], subject: PlacedPath): (path: string) => boolean {
  if (rules.some((rule) => rule.whole)) return () => true;

  const catches = pathCatcher(
    rules.flatMap((rule) => rule.path ?? []),
    subject.within,
  );
  return (path) => underAnyName(subject, path, catches);
}

function restriction(rule: Rule, tool: string, subject: Subject): Restriction | undefined {
  if (subject.kind === 'unknown') {
    return couldHide(rule, tool, subject) ? { rule, detail: subject.reason, certain: false } : undefined;
  }
  if (subject.kind !== 'command') return pathRestriction(rule, tool, subject);

  const caught = rule.command && rule.names(tool) ? catchesCommand(rule.command, subject) : 'no';
  if (caught === 'no') return undefined;

  const program = subject.argv[0] ?? '';
  return caught === 'yes'
    ? { rule, detail: `running ${program}`, certain: true }
    : { rule, detail: `The arguments of ${program} are known only when it runs.`, certain: false };
}

function pathRestriction(rule: Rule, tool: string, subject: PathSubject): Restriction | undefined {
  if (!governs(rule, tool, subject.kind)) return undefined;

  const placed = place(subject);
  const path = [placed.path, ...(placed.entries ?? [])].find(catcherOf([rule], placed));
  if (path === undefined) return undefined;

  const shown = shorten(placed.within, path);
  if (subject.possible) return { rule, detail: `It may read ${shown}.`, certain: false };
  return { rule, detail: `${subject.kind === 'read' ? 'reading' : 'changing'} ${shown}`, certain: true };
}

function couldHide(rule: Rule, tool: string, { hides }: UnknownSubject): boolean {
  if (hides !== 'command') return governs(rule, tool, hides);
  return rule.access !== undefined || rule.names(tool);
}
