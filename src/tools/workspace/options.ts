import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { AgentError } from '../../core/errors.ts';

/** The folders that make up a workspace. */
export interface Folders {
  /** Where relative paths start and commands run. */
  cwd: string;
  /** More folders that count as part of the workspace, absolute or relative to `cwd`. */
  directories?: readonly string[];
}

/** What a sandbox permits and protects, beyond writing in the workspace. */
export interface SandboxOptions {
  /** Hosts that commands may reach, such as `github.com` or `*.example.com`. None by default. */
  allowedDomains?: readonly string[];
  /** More files and folders that stay read-only, absolute or relative to `cwd`. */
  readOnly?: readonly string[];
}

const names = z.array(z.string().min(1)).optional();

/** The checks for `Folders` and `SandboxOptions`. */
export const foldersShape = { cwd: z.string().min(1), directories: names };
export const sandboxShape = { allowedDomains: names, readOnly: names };

function realDirectory(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new AgentError('invalid_config', `The workspace folder ${path} is not a directory`);
}

/** The same folders, absolute and with links resolved. They must exist. */
export function realFolders({ cwd, directories = [] }: Folders): Required<Folders> {
  const root = realDirectory(resolve(cwd));
  return { cwd: root, directories: directories.map((path) => realDirectory(resolve(root, path))) };
}
