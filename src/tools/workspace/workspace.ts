import { isAbsolute, relative, sep } from 'node:path';
import { z } from 'zod';
import { AgentError } from '../../core/errors.ts';
import type { Subject } from '../../core/permission.ts';
import type { Backend } from './backends/backend.ts';
import { pathSubjects, resolvePath } from './subjects/index.ts';

/** What the tools of one workspace share. */
export interface Workspace {
  /** Absolute, with links resolved. */
  cwd: string;
  /** The same before links were resolved, since a permission rule may name it so. */
  givenCwd: string;
  directories: readonly string[];
  backend: Backend;
  /** Laid over the environment of commands. */
  env: Record<string, string | undefined> | undefined;
}

/** A path that a call names. */
export interface Target {
  /** Absolute, with links resolved. */
  path: string;
  /** For the model and for people: relative when it is inside the workspace. */
  name: string;
}

/** Text that can be handed to the operating system. */
export const argumentSchema = z
  .string()
  .min(1)
  .refine((text) => !text.includes('\0'), 'cannot contain a NUL character');

/** The `file_path` of Read, Write and Edit. */
export const filePathSchema = argumentSchema.max(4096).describe('Absolute, or relative to the workspace');

/** Whether `path` is `directory` or lies under it. */
export function isWithin(directory: string, path: string): boolean {
  const route = relative(directory, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** Resolves a path exactly as the permission check did. */
export async function locate({ cwd }: Workspace, given: string): Promise<Target> {
  const path = await resolvePath(given, cwd);
  return { path, name: isWithin(cwd, path) ? relative(cwd, path) || '.' : path };
}

/** What a call on one path touches. A search reads to any depth. */
export function touching(
  workspace: Workspace,
  use: 'read' | 'write' | 'search',
  path: string,
): Promise<Subject[]> {
  const options = { directories: workspace.directories, recursive: use === 'search' };
  return pathSubjects(use === 'write' ? 'write' : 'read', path, workspace.givenCwd, options);
}

/** An error for a call that was turned down with nothing changed. */
export function refusal(message: string): AgentError {
  return new AgentError('invalid_input', message);
}
