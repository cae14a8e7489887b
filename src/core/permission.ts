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
export type Subject = { kind: 'read' | 'write'; path: string } | { kind: 'command'; argv: readonly string[] };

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
