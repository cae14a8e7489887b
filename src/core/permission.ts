import { z } from 'zod';

/** What happens to a call that no rule covers. */
export const permissionModeSchema = z.enum(['default', 'accept_edits', 'explore', 'bypass', 'dont_ask']);
export type PermissionMode = z.infer<typeof permissionModeSchema>;

/** A mode, and rules such as `refund`, `Bash(npm test:*)`, `Read(./secrets/**)` or `mcp__github__*`. */
export interface PermissionOptions {
  mode?: PermissionMode;
  allow?: readonly string[];
  ask?: readonly string[];
  deny?: readonly string[];
}

/** Something that a call would touch. Tools report subjects, so judging them needs no I/O. */
export type Subject = PathSubject | CommandSubject | UnknownSubject;

/** The resolved directories that paths are judged against. */
export interface WorkingDirectories {
  /** Where relative rules start. */
  root: string;
  /** Where `~/` rules start. */
  home: string;
  /** Further directories that count as inside the workspace. */
  others: readonly string[];
}

/** A file or directory that would be read or changed. */
export interface PathSubject {
  kind: 'read' | 'write';
  /** With symlinks resolved. Without `within`, a relative path is inside the workspace and any other is not. */
  path: string;
  /** The same path before symlinks were resolved, where that differs. */
  aliases?: readonly string[];
  within?: WorkingDirectories;
  /** It is touched to any depth. The tool either lists `entries` or filters what it finds with `canRead`. */
  recursive?: boolean;
  /** Resolved paths beneath it that would be touched too. */
  entries?: readonly string[];
  /** It is only named, to a program that may or may not open it. */
  possible?: boolean;
  /** Its `entries` are under version control, so rules apply to them but they are not presumed secret. */
  versioned?: boolean;
}

/** A program that would be run. */
export interface CommandSubject {
  kind: 'command';
  /** Its words without their quotes. */
  argv: readonly string[];
  /** The same after globs are expanded, where that differs. */
  expanded?: readonly string[];
  /** The index of the first word whose value is known only when it runs. */
  unresolvedFrom?: number;
  /** The paths that it names and the commands that it starts. */
  touches?: readonly Subject[];
  /** It does nothing beyond `touches`, so it needs no rule of its own. */
  transparent?: boolean;
  /** The damage that it can do. Only a rule without wildcards allows such a command. */
  harm?: string;
}

/** Something whose effect cannot be told in advance. */
export interface UnknownSubject {
  kind: 'unknown';
  /** What it could turn out to be. A command could also read or write anything. */
  hides: 'command' | 'read' | 'write';
  /** A sentence for the person who is asked. */
  reason: string;
  /** It matters only where a rule could be evaded. */
  possible?: boolean;
}

/** Subjects together with all that their commands touch. */
export function flattenSubjects(subjects: readonly Subject[]): Subject[] {
  return subjects.flatMap((subject) =>
    subject.kind === 'command' && subject.touches ? [subject, ...flattenSubjects(subject.touches)] : subject,
  );
}

/** Whether a call may run. */
export type Decision =
  | { behavior: 'allow' }
  | { behavior: 'deny'; reason: string }
  | {
      behavior: 'ask';
      /** What could go wrong, when there is something to say. */
      headsUp?: string;
      /** The narrowest rules that would allow this call from now on. None if it must always be asked. */
      rules?: readonly string[];
    };

/** A call in a person's terms. It is shown with a request and never decides anything. */
export interface CallPreview {
  command?: string;
  description?: string;
  headsUp?: string;
  /** A unified diff of what would change. */
  diff?: string;
}
