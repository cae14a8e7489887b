import type { CommandSubject, PermissionMode, Subject } from '../core/permission.ts';
import { coversCommand, exactCommandPattern } from './command-pattern.ts';
import { exactPathPattern } from './path-pattern.ts';
import { below, isInside, place, shorten, type PlacedPath } from './paths.ts';
import { governs, type Rule } from './rule.ts';
import { isProtected, isSecret } from './sensitive-paths.ts';

/** A reason to ask. */
export interface Concern {
  headsUp?: string;
  /** The narrowest rule that would settle it. Without one it is asked every time. */
  rule?: string;
}

/** What a call has been given before its subjects are looked at. */
export interface Allowance {
  tool: string;
  mode: PermissionMode;
  /** Allow rules and grants. */
  rules: readonly Rule[];
  /** The tool is allowed as a whole. */
  trusted: boolean;
}

/** How the command that touches a subject was allowed: word for word, by a wildcard, or not by any rule. */
type Backing = 'exact' | 'wildcard' | 'none';

/** Everything about these subjects that a person must agree to. */
export function concernsOf(
  subjects: readonly Subject[],
  allowance: Allowance,
  backing: Backing = 'none',
): Concern[] {
  return subjects.flatMap((subject) => {
    switch (subject.kind) {
      case 'command':
        return commandConcerns(subject, allowance, backing);
      case 'read':
        return readConcerns(place(subject), allowance);
      case 'write':
        return writeConcerns(place(subject), allowance, backing);
      case 'unknown':
        return subject.possible || allowance.trusted ? [] : [{ headsUp: subject.reason }];
    }
  });
}

function commandConcerns(command: CommandSubject, allowance: Allowance, outer: Backing): Concern[] {
  const { touches = [], transparent, harm } = command;
  const backing = outer === 'exact' ? outer : backingOf(command, allowance);

  const allowed = backing === 'exact' || (!harm && (backing === 'wildcard' || allowance.trusted));
  if (allowed) return concernsOf(touches, allowance, backing);

  if (transparent && !harm) {
    const concerns = concernsOf(touches, allowance);
    // A rule for this one command is narrower than leave to change its files in any way.
    if (concerns.length === 0 || !touches.some(({ kind }) => kind === 'write')) return concerns;
  }
  return [
    { headsUp: harm, rule: ruleFor(command, allowance.tool) },
    ...concernsOf(touches, allowance, 'exact'),
  ];
}

function backingOf(command: CommandSubject, { rules, tool }: Allowance): Backing {
  const matching = rules.filter(
    (rule) => rule.command && rule.names(tool) && coversCommand(rule.command, command),
  );
  if (matching.length === 0) return 'none';
  return matching.some((rule) => rule.command?.exact) ? 'exact' : 'wildcard';
}

function readConcerns(subject: PlacedPath, allowance: Allowance): Concern[] {
  return (subject.versioned ? [subject] : pathsOf(subject)).flatMap((each) => {
    const secret = isSecret(subject, each.path);
    if (!secret && (each.possible || allowance.trusted || isInside(each.within, each.path))) return [];

    const rules = rulesCovering(each, allowance);
    if (secret ? rules.some((rule) => rule.path?.deliberate) : rules.length > 0) return [];
    if (!secret && isImplied(subject, each)) return [];

    const shown = shorten(each.within, each.path);
    const headsUp = secret ? `${shown} may hold secrets.` : `${shown} is outside the workspace.`;
    return [{ headsUp, rule: ruleFor(each, 'Read') }];
  });
}

function writeConcerns(subject: PlacedPath, allowance: Allowance, backing: Backing): Concern[] {
  const editing = allowance.mode === 'accept_edits' || allowance.mode === 'dont_ask' || backing !== 'none';

  return pathsOf(subject).flatMap((each): Concern[] => {
    if (isProtected(subject, each.path)) {
      return [
        { headsUp: `${shorten(each.within, each.path)} holds credentials or settings that can run code.` },
      ];
    }
    if (allowance.trusted || isImplied(subject, each)) return [];

    const inside = isInside(each.within, each.path);
    if ((inside && editing) || rulesCovering(each, allowance).length > 0) return [];

    const headsUp = inside ? undefined : `${shorten(each.within, each.path)} is outside the workspace.`;
    return [{ headsUp, rule: ruleFor(each, 'Edit') }];
  });
}

/** The subject itself, then each of its entries as a subject of its own. */
function pathsOf(subject: PlacedPath): PlacedPath[] {
  const { kind, within, possible, entries = [] } = subject;
  return [subject, ...entries.map((path) => ({ kind, path, within, possible }))];
}

/** Whether an entry is settled by whatever settles the directory that it is in. */
function isImplied(subject: PlacedPath, entry: PlacedPath): boolean {
  return entry !== subject && subject.recursive === true && below(subject.path, entry.path) !== undefined;
}

/** The allow rules for a resolved path. For a recursive subject they must reach any depth beneath it. */
export function rulesCovering(subject: PlacedPath, { rules, tool }: Allowance): Rule[] {
  const { kind, within, path, recursive } = subject;
  const needed = recursive ? `${path === '/' ? '' : path}/\0/\0/\0` : path;
  return rules.filter((rule) => governs(rule, tool, kind) && rule.path?.covers(within, needed));
}

/** Asks for the call itself, unless allow rules cover every one of its subjects. */
export function toolConcerns(subjects: readonly Subject[], allowance: Allowance): Concern[] {
  const { tool } = allowance;
  if (subjects.length === 0) return [{ rule: tool }];

  return subjects.flatMap((subject): Concern[] => {
    if (subject.kind === 'unknown') return [{}];
    if (subject.kind === 'command') {
      return backingOf(subject, allowance) === 'none' ? [{ rule: ruleFor(subject, tool) }] : [];
    }

    // Leave to read a file is not leave to do with it whatever this tool does.
    const placed = place(subject);
    const covered = rulesCovering(placed, allowance).some(
      (rule) => rule.names(tool) || rule.access === 'write',
    );
    return covered ? [] : [{ rule: ruleFor(placed, tool) }];
  });
}

/** Longer rules, and those with hidden characters, could not be checked by the person who is shown them. */
const SHOWABLE = /^\P{C}{1,500}$/u;

function ruleFor(subject: CommandSubject | PlacedPath, tool: string): string | undefined {
  if (subject.kind === 'command' && subject.unresolvedFrom !== undefined) return undefined;

  const pattern = subject.kind === 'command' ? exactCommandPattern(subject.argv) : exactPathPattern(subject);
  return SHOWABLE.test(pattern) ? `${tool}(${pattern})` : undefined;
}
