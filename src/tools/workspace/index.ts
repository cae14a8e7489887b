import { resolve } from 'node:path';
import { z } from 'zod';
import { parseOrThrow } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import type { Tool } from '../../core/tool.ts';
import type { Backend } from './backends/backend.ts';
import { hostBackend } from './backends/host.ts';
import { sandboxBackend } from './backends/sandbox.ts';
import { editTool } from './files/edit.ts';
import { readTool } from './files/read.ts';
import { writeTool } from './files/write.ts';
import { type Folders, foldersShape, realFolders, type SandboxOptions, sandboxShape } from './options.ts';
import { globTool } from './search/glob.ts';
import { grepTool } from './search/grep.ts';
import { bashTool } from './shell/bash.ts';

export type { Backend, Exit, FileInfo, RunOptions } from './backends/backend.ts';
export type { Sandbox } from './backends/sandbox.ts';
export type { SandboxOptions };
export { hostBackend, sandboxBackend };

/** The options of `workspaceTools`. */
export interface WorkspaceOptions extends Folders {
  /** Confines writes and the network. To start and stop it yourself, pass a `sandboxBackend` as `backend`. */
  sandbox?: boolean | SandboxOptions;
  /** Where the tools act. The host by default. */
  backend?: Backend;
  /** Laid over the environment of commands, after model keys are removed. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
}

/** The tools of a workspace, by name. */
export type WorkspaceTools = Record<'Read' | 'Write' | 'Edit' | 'Glob' | 'Grep' | 'Bash', Tool>;

const optionsSchema = z
  .strictObject({
    ...foldersShape,
    sandbox: z.union([z.boolean(), z.strictObject(sandboxShape)]).optional(),
    backend: z
      .custom(
        (value) =>
          isRecord(value) && Object.keys(hostBackend).every((key) => typeof value[key] === 'function'),
        'expected a backend, with stat, read, write, shell and ripgrep',
      )
      .optional(),
    env: z.record(z.string(), z.string().optional()).optional(),
  })
  .refine(({ sandbox, backend }) => !(sandbox && backend), 'give either sandbox or backend, not both');

/** Read, Write, Edit, Glob, Grep and Bash for the folder `cwd`. */
export function workspaceTools(options: WorkspaceOptions): WorkspaceTools {
  parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid workspace options');
  const { sandbox, backend = hostBackend, env } = options;
  const folders = realFolders(options);
  const workspace = {
    ...folders,
    env,
    givenCwd: resolve(options.cwd),
    backend: sandbox ? sandboxBackend({ ...folders, ...(sandbox === true ? {} : sandbox) }) : backend,
  };

  return {
    Read: readTool(workspace),
    Write: writeTool(workspace),
    Edit: editTool(workspace),
    Glob: globTool(workspace),
    Grep: grepTool(workspace),
    Bash: bashTool(workspace),
  };
}
