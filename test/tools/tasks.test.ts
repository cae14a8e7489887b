import { describe, expect, test } from 'vitest';
import { taskReminder, taskTools } from '../../src/tools/tasks.ts';
import { callerOf } from './workspace/harness.ts';

async function listOf(...subjects: string[]) {
  const caller = callerOf(taskTools());
  for (const subject of subjects) await caller.ok('TaskCreate', { subject });
  return { ...caller, list: () => caller.ok('TaskList', {}) };
}

describe('the task list', () => {
  test('creates, updates and shows a task', async () => {
    const { ok, list } = await listOf();
    expect(await list()).toBe('There are no tasks.');
    await ok('TaskCreate', { subject: 'Plan', description: 'Think', metadata: { a: 1, b: 2 } });
    await ok('TaskUpdate', { task_id: 1, status: 'in_progress', owner: 'me', metadata: { a: null, c: 3 } });

    expect(await list()).toBe('#1 [in_progress] Plan (me)');
    expect(JSON.parse(await ok('TaskGet', { task_id: '#1' }))).toEqual({
      id: '1',
      subject: 'Plan',
      description: 'Think',
      status: 'in_progress',
      owner: 'me',
      metadata: { b: 2, c: 3 },
      blocked_by: [],
      blocks: [],
    });
  });

  test('a task is blocked until the others are completed, deleted or dropped', async () => {
    const { ok } = await listOf('A', 'B', 'C');
    expect(await ok('TaskCreate', { subject: 'D', blocked_by: ['1', '2'] })).toMatch('[blocked by #1, #2]');
    await ok('TaskUpdate', { task_id: '3', add_blocks: ['4'] });
    expect(JSON.parse(await ok('TaskGet', { task_id: '3' })).blocks).toEqual(['4']);

    await ok('TaskUpdate', { task_id: '1', status: 'completed' });
    await ok('TaskUpdate', { task_id: '2', status: 'deleted' });
    expect(await ok('TaskUpdate', { task_id: '4' })).toBe('Updated #4 [pending] D [blocked by #3]');
    expect(await ok('TaskUpdate', { task_id: '4', remove_blocked_by: ['3'] })).toBe('Updated #4 [pending] D');
  });

  test('an id is never used twice', async () => {
    const { ok } = await listOf('A');
    await ok('TaskUpdate', { task_id: '1', status: 'deleted' });
    expect(await ok('TaskCreate', { subject: 'B' })).toBe('Created #2 [pending] B');
  });

  test.each([
    ['TaskUpdate', { task_id: '1', subject: 'X', add_blocked_by: ['3'] }, 'wait for itself'],
    ['TaskUpdate', { task_id: '1', add_blocks: ['1'] }, 'wait for itself'],
    ['TaskUpdate', { task_id: '1', add_blocks: ['3', '9'] }, 'no task 9'],
    ['TaskUpdate', { task_id: '1', metadata: { a: 'x'.repeat(20_000) } }, 'at most 10000'],
    ['TaskCreate', { subject: 'X', blocked_by: ['9'] }, 'no task 9'],
    ['TaskCreate', { subject: ' ' }, 'subject'],
  ])('refusal %# by %s changes nothing', async (name, input, cause) => {
    const { ok, fails, list } = await listOf('A', 'B', 'C');
    await ok('TaskUpdate', { task_id: '2', add_blocked_by: ['1'], add_blocks: ['3'] });
    const before = await list();
    expect(await fails(name, input)).toMatch(cause);
    expect(await list()).toBe(before);
  });
});

describe('the reminder', () => {
  /** The steps, counted from 1, at which a hint is given. */
  async function remindedAt({ scope }: Awaited<ReturnType<typeof listOf>>, steps: number) {
    const hints: Record<number, string> = {};
    for (let iteration = 1; iteration <= steps; iteration++) {
      const hook = { ...scope, agentName: 'agent', replyId: 'reply', path: [] };
      const hint = await taskReminder().hint!({ iteration, contextUsed: 0 }, hook);
      if (hint) hints[iteration] = hint;
    }
    return hints;
  }

  test('names the open tasks after every ten steps without a task call', async () => {
    const tasks = await listOf('Done', 'Open');
    await tasks.ok('TaskUpdate', { task_id: '1', status: 'completed' });
    const hint = expect.stringMatching(/TaskUpdate:\n#2 \[pending] Open$/);
    expect(await remindedAt(tasks, 25)).toEqual({ 11: hint, 21: hint });
  });

  test('is quiet while the list is in use, and when nothing is open', async () => {
    const tasks = await listOf('Open');
    expect(await remindedAt(tasks, 9)).toEqual({});
    await tasks.list();
    expect(await remindedAt(tasks, 9)).toEqual({});
    await tasks.ok('TaskUpdate', { task_id: '1', status: 'completed' });
    expect(await remindedAt(tasks, 30)).toEqual({});
  });
});
