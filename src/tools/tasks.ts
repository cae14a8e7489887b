import { z } from 'zod';
import { AgentError } from '../core/errors.ts';
import type { Middleware } from '../core/middleware.ts';
import { type Tool, tool, type ToolState } from '../core/tool.ts';

const MAX_TASKS = 1000;
const MAX_METADATA_LENGTH = 10_000;
/** Steps without a task call, after which open tasks count as forgotten. */
const FORGOTTEN_AFTER_STEPS = 10;
const MAX_REMINDED = 20;

/** Each task has a key of its own, so that a change journals that task alone. */
const LAST_ID = 'tasks:last';
const IDLE_STEPS = 'tasks:idle';
const keyOf = (id: string): string => `task:${id}`;

interface Task {
  id: string;
  subject: string;
  description: string;
  status: 'pending' | 'in_progress' | 'completed';
  owner?: string;
  /** The tasks that must be completed first. */
  blockedBy: string[];
  metadata: Record<string, unknown>;
}

const idSchema = z.union([z.string(), z.int()]).transform((id) => String(id).replace(/^#/, ''));
const idsSchema = z.array(idSchema).max(MAX_TASKS).default([]);
const subject = z.string().trim().min(1).max(200).describe('A short title, such as "Fix the login test"');
const description = z.string().max(10_000).describe('What is to be done');
const owner = z.string().max(200).describe('Who is working on it');
const metadata = z.record(z.string(), z.unknown()).describe('Any notes. A null removes its key');

const createSchema = z.strictObject({
  subject,
  description: description.default(''),
  owner: owner.optional(),
  blocked_by: idsSchema.describe('Tasks that must be completed first'),
  metadata: metadata.optional(),
});

const updateSchema = z.strictObject({
  task_id: idSchema,
  subject: subject.optional(),
  description: description.optional(),
  status: z.enum(['pending', 'in_progress', 'completed', 'deleted']).optional(),
  owner: owner.optional(),
  add_blocked_by: idsSchema.describe('Tasks that must be completed before this one'),
  add_blocks: idsSchema.describe('Tasks that must wait for this one'),
  remove_blocked_by: idsSchema.describe('Tasks that this one no longer waits for'),
  metadata: metadata.optional(),
});

type Board = Map<string, Task>;

function boardOf(state: ToolState): Board {
  const board: Board = new Map();
  for (let id = 1, last = Number(state.get(LAST_ID) ?? 0); id <= last; id++) {
    const task = state.get(keyOf(String(id))) as Task | undefined; // Only this file writes these keys.
    if (task) board.set(task.id, task);
  }
  return board;
}

function taskOn(board: Board, id: string): Task {
  const task = board.get(id);
  if (!task) throw new AgentError('not_found', `There is no task ${id}. TaskList shows them all.`);
  return task;
}

function merged(old: Task['metadata'], changes: Task['metadata'] = {}): Task['metadata'] {
  const result = Object.fromEntries(
    Object.entries({ ...old, ...changes }).filter(([, value]) => value !== null),
  );
  if (JSON.stringify(result).length <= MAX_METADATA_LENGTH) return result;
  throw new AgentError('invalid_input', `A task's metadata is at most ${MAX_METADATA_LENGTH} characters.`);
}

function addDependency(board: Board, id: string, blocker: string): void {
  const task = taskOn(board, id);
  const earlier = new Set([taskOn(board, blocker).id]);
  for (const next of earlier) for (const other of board.get(next)?.blockedBy ?? []) earlier.add(other);
  if (earlier.has(id)) {
    throw new AgentError('invalid_input', `Task ${id} cannot wait for ${blocker}: it would wait for itself.`);
  }
  board.set(id, { ...task, blockedBy: [...new Set([...task.blockedBy, blocker])] });
}

function lineOf(board: Board, task: Task): string {
  const waiting = task.blockedBy.filter((id) => board.has(id) && board.get(id)?.status !== 'completed');
  const owned = task.owner ? ` (${task.owner})` : '';
  const blocked = waiting.length > 0 ? ` [blocked by #${waiting.join(', #')}]` : '';
  return `#${task.id} [${task.status}] ${task.subject}${owned}${blocked}`;
}

function create(board: Board, input: z.infer<typeof createSchema>, state: ToolState): string {
  if (board.size >= MAX_TASKS) {
    throw new AgentError('invalid_input', `There are already ${MAX_TASKS} tasks. Delete some first.`);
  }

  const { blocked_by: blockers, ...fields } = input;
  const id = String(Number(state.get(LAST_ID) ?? 0) + 1);
  board.set(id, { ...fields, id, status: 'pending', blockedBy: [], metadata: merged({}, input.metadata) });
  for (const blocker of blockers) addDependency(board, id, blocker);

  state.set(LAST_ID, Number(id));
  return `Created ${lineOf(board, taskOn(board, id))}`;
}

function update(board: Board, input: z.infer<typeof updateSchema>): string {
  const task = taskOn(board, input.task_id);
  const { id } = task;
  if (input.status === 'deleted') {
    board.delete(id);
    return `Deleted #${id}`;
  }

  board.set(id, {
    ...task,
    subject: input.subject ?? task.subject,
    description: input.description ?? task.description,
    status: input.status ?? task.status,
    owner: input.owner ?? task.owner,
    blockedBy: task.blockedBy.filter((other) => !input.remove_blocked_by.includes(other)),
    metadata: merged(task.metadata, input.metadata),
  });
  for (const blocker of input.add_blocked_by) addDependency(board, id, blocker);
  for (const blocked of input.add_blocks) addDependency(board, blocked, id);
  return `Updated ${lineOf(board, taskOn(board, id))}`;
}

function details(board: Board, id: string): object {
  const { blockedBy, ...task } = taskOn(board, id);
  const blocks = [...board.values()].filter((other) => other.blockedBy.includes(id)).map((other) => other.id);
  return { ...task, blocked_by: blockedBy.filter((other) => board.has(other)), blocks };
}

/** `work` changes a copy of the board, which is saved only if it does not throw. */
function taskTool<S extends z.ZodType>(
  about: string,
  inputSchema: S,
  work: (board: Board, input: z.output<S>, state: ToolState) => unknown,
): Tool {
  return tool({
    description: about,
    inputSchema,
    // Their only effect is saved together with the result, so they need no approval and can be rerun.
    readOnly: true,
    concurrencySafe: false,
    execute(input, { state }) {
      const before = boardOf(state);
      const board = new Map(before);
      const result = work(board, input as z.output<S>, state); // The same type, while `S` is still open.

      for (const id of new Set([...before.keys(), ...board.keys()])) {
        if (board.get(id) !== before.get(id)) state.set(keyOf(id), board.get(id));
      }
      if (state.get(IDLE_STEPS)) state.set(IDLE_STEPS, undefined);
      return result;
    },
  });
}

/** A task list for the model to plan with. It is kept in the session, and each worker has its own. */
export function taskTools(): Record<'TaskCreate' | 'TaskGet' | 'TaskList' | 'TaskUpdate', Tool> {
  return {
    TaskCreate: taskTool(
      'Adds a task to your list. Use the list for work of three or more steps.',
      createSchema,
      create,
    ),
    TaskGet: taskTool('Shows one task in full.', z.strictObject({ task_id: idSchema }), (board, input) =>
      details(board, input.task_id),
    ),
    TaskList: taskTool(
      'Lists all tasks, with their status and what blocks them.',
      z.strictObject({}),
      (board) => [...board.values()].map((task) => lineOf(board, task)).join('\n') || 'There are no tasks.',
    ),
    TaskUpdate: taskTool(
      'Changes a task. Mark it in_progress when you start it, and completed as soon as it is done.',
      updateSchema,
      update,
    ),
  };
}

/** Reminds the model of its open tasks whenever it has gone ten steps without using a task tool. */
export function taskReminder(): Middleware {
  return {
    hint(_step, { state }) {
      const board = boardOf(state);
      const open = [...board.values()].filter((task) => task.status !== 'completed');
      if (open.length === 0) return undefined;

      const idle = Number(state.get(IDLE_STEPS) ?? 0);
      state.set(IDLE_STEPS, idle < FORGOTTEN_AFTER_STEPS ? idle + 1 : 1);
      if (idle < FORGOTTEN_AFTER_STEPS) return undefined;

      const lines = open.slice(0, MAX_REMINDED).map((task) => lineOf(board, task));
      if (open.length > MAX_REMINDED) lines.push(`… and ${open.length - MAX_REMINDED} more`);
      return `These tasks are still open. Go on with them, or bring them up to date with TaskUpdate:\n${lines.join('\n')}`;
    },
  };
}
