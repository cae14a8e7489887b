import { z } from 'zod';
import { AgentError, messageOf } from '../../../core/errors.ts';
import type { Tool, ToolState } from '../../../core/tool.ts';
import { causeOf } from '../../../system/file-error.ts';
import { locate, refusal, type Target, touching, type Workspace } from '../workspace.ts';
import { unifiedDiff } from './diff.ts';
import { hashOf, type Knowledge, recall, remember } from './knowledge.ts';
import { formatSize, MAX_FILE_BYTES, readWhole, sizeOf } from './regular-file.ts';

/** Text that UTF-8 can hold. */
export const textSchema = z.string().refine((text) => text.isWellFormed(), 'contains half a surrogate pair');

/** A file that the agent has read and that has not changed since. */
export interface KnownFile {
  bytes: Buffer;
  seen: Knowledge['seen'];
}

/** What a file is to become, and what to tell the model afterwards. */
export interface Change extends KnownFile {
  report: string;
}

/** Works out a change, or throws a refusal. There is no `file` if nothing exists at the path. */
type Planner<Input> = (input: Input, name: string, file: KnownFile | undefined) => Change;

/** The last change queued for each real path, by any session in this process. */
const queues = new Map<string, Promise<unknown>>();

async function inTurn<T>(path: string, work: () => Promise<T>): Promise<T> {
  const turn = (queues.get(path) ?? Promise.resolve()).then(work, work);
  queues.set(path, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(path) === turn) queues.delete(path);
  }
}

/** Refuses a change that would make a file too large to change again. */
export function checkSize(name: string, bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw refusal(`Write and Edit take files up to ${formatSize(MAX_FILE_BYTES)}, too little for ${name}.`);
}

/** An unread file is not even opened, so no diff or error can reveal what is in it. */
async function openKnown(
  workspace: Workspace,
  target: Target,
  state: ToolState,
): Promise<KnownFile | undefined> {
  const size = await sizeOf(workspace, target);
  if (size === undefined) return undefined;
  checkSize(target.name, size);

  const known = recall(state, target.path);
  if (!known) throw refusal(`${target.name} exists and has not been read as text. Read it first.`);

  const bytes = await readWhole(workspace, target, MAX_FILE_BYTES);
  if (hashOf(bytes) === known.hash) return { bytes, seen: known.seen };
  throw refusal(`${target.name} has changed since it was read. Read it again first.`);
}

/** A file system's error would name the draft file, which the model has never heard of. */
async function save({ backend }: Workspace, { path, name }: Target, bytes: Buffer): Promise<void> {
  try {
    await backend.write(path, bytes);
  } catch (error) {
    throw error instanceof AgentError
      ? error
      : new Error(`Cannot write ${name}: ${causeOf(error)}`, { cause: error });
  }
}

/** What Write and Edit share. The preview and the real change come from the same plan. */
export function changingFile<Input extends { file_path: string }>(
  workspace: Workspace,
  verb: string,
  plan: Planner<Input>,
): Pick<Tool<Input>, 'subjects' | 'preview' | 'execute'> {
  return {
    subjects: (input) => touching(workspace, 'write', input.file_path),

    async preview(input, { state }) {
      const target = await locate(workspace, input.file_path);
      try {
        const file = await openKnown(workspace, target, state);
        const { bytes } = plan(input, target.name, file);
        const diff = await unifiedDiff(target.name, file?.bytes.toString(), bytes.toString());
        return { description: `${file ? verb : 'Create'} ${target.name}`, diff };
      } catch (error) {
        return {
          description: `${verb} ${target.name}`,
          headsUp: `As things stand this fails: ${messageOf(error)}`,
        };
      }
    },

    async execute(input, { state, signal }) {
      const target = await locate(workspace, input.file_path);
      return inTurn(target.path, async () => {
        const file = await openKnown(workspace, target, state);
        const { bytes, seen, report } = plan(input, target.name, file);
        checkSize(target.name, bytes.length);

        signal.throwIfAborted();
        await save(workspace, target, bytes);
        remember(state, target.path, { hash: hashOf(bytes), seen });
        return report;
      });
    },
  };
}
