import { readFileSync, writeFileSync } from 'node:fs';
import { createAgent } from 'agentchart';
import { type ScriptedTurn, scriptedModel } from 'agentchart/testing';
import { workspaceTools } from 'agentchart/workspace';
import { expect, onTestFinished, test, vi } from 'vitest';
import { viaJson } from '../../../src/core/json.ts';
import { describeContent } from '../../../src/core/messages.ts';
import type { PermissionOptions } from '../../../src/core/permission.ts';
import type { Session } from '../../../src/session/api.ts';
import { taskReminder, taskTools } from '../../../src/tools/tasks.ts';
import { folderWith, markedSleep, PATIENTLY } from './harness.ts';

const calling = (name: string, input: object) => ({ calls: [{ name, input }] });
const READ = calling('Read', { file_path: 'a.txt' });
const EDIT = calling('Edit', { file_path: 'a.txt', old_string: 'old', new_string: 'new' });

function agentIn(cwd: string, script: ScriptedTurn[], permissions: PermissionOptions = { mode: 'bypass' }) {
  const agent = createAgent({
    model: scriptedModel(script),
    tools: { ...workspaceTools({ cwd }), ...taskTools() },
    middleware: [taskReminder()],
    permissions,
  });
  onTestFinished(() => agent.close());
  return agent;
}

async function resultsOf(session: Session) {
  const messages = await session.messages();
  return messages.flatMap((message) => (message.role === 'tool' ? describeContent(message.content) : []));
}

test('a file read before a snapshot can be edited by a new agent, unless it has changed', async () => {
  const cwd = folderWith({ 'a.txt': 'old\r\n' });
  const first = agentIn(cwd, [READ, 'Read it']).session();
  await first.send('Read').result;
  const snapshot = viaJson(await first.snapshot());

  const second = await agentIn(cwd, [EDIT, 'Done']).restore(snapshot);
  await second.send('Edit').result;
  expect(readFileSync(`${cwd}/a.txt`, 'utf8')).toBe('new\r\n');

  writeFileSync(`${cwd}/a.txt`, 'old, and more');
  const third = await agentIn(cwd, [EDIT, 'Done']).restore(snapshot);
  await third.send('Edit').result;
  expect((await resultsOf(third)).at(-1)).toMatch('has changed since');
});

test('an approval shows the diff, and does not cover a file that changed while it waited', async () => {
  const cwd = folderWith({ 'a.txt': 'old\n' });
  const session = agentIn(cwd, [READ, EDIT, 'Done'], {}).session();
  await session.send('Edit').result;
  const [request] = await session.pending();
  expect(request).toMatchObject({ kind: 'approval', diff: expect.stringContaining('-old\n+new\n') });

  writeFileSync(`${cwd}/a.txt`, 'old, and more');
  await session.resume({ [request!.id]: { type: 'approve' } }).result;
  expect(readFileSync(`${cwd}/a.txt`, 'utf8')).toBe('old, and more');
});

test('searches leave out denied files and secrets', async () => {
  const cwd = folderWith({ open: 'token', 'private/key': 'token', '.env': 'token' });
  const script = [
    calling('Grep', { pattern: 'token', output_mode: 'content' }),
    calling('Grep', { pattern: 'token', output_mode: 'count', glob: '*' }),
    calling('Glob', { pattern: '**' }),
    'Done',
  ];
  const session = agentIn(cwd, script, { deny: ['Read(./private/**)'] }).session();
  await session.send('Search').result;
  expect(await resultsOf(session)).toEqual(['open:1:token', 'open:1', 'open']);
});

test('no process outlives an interrupt', async () => {
  const sleep = markedSleep();
  const command = `trap '' TERM; ${sleep.command} & ${sleep.command} | cat`;
  const session = agentIn(folderWith(), [calling('Bash', { command })]).session();
  const run = session.send('Run');
  await vi.waitFor(() => expect(sleep.sleeping()).toBe(2), PATIENTLY);

  await session.interrupt();
  expect((await run.result).status).toBe('interrupted');
  await vi.waitFor(() => expect(sleep.alive()).toBe(0), PATIENTLY);
});

test('a command that timed out is not repeated unasked', async () => {
  const slow = calling('Bash', { command: 'sleep 60', timeout: 50 });
  const session = agentIn(folderWith(), [slow, slow], { allow: ['Bash(sleep:*)'] }).session();
  expect((await session.send('Run').result).status).toBe('asking');
  expect(await resultsOf(session)).toEqual([expect.stringContaining('Timed out')]);
});

test('tasks need no approval, survive a snapshot, and come back as a reminder', async () => {
  const cwd = folderWith({ 'a.txt': '' });
  const create = { calls: ['A', 'B'].map((subject) => ({ name: 'TaskCreate', input: { subject } })) };
  const first = agentIn(cwd, [create, 'Planned'], {}).session();
  await first.send('Plan').result;

  const reads = Array.from({ length: 11 }, () => READ);
  const second = await agentIn(cwd, [...reads, 'Done'], {}).restore(viaJson(await first.snapshot()));
  await second.send('Work').result;
  const hints = (await second.messages()).flatMap((message) =>
    message.role === 'user' && message.hint ? describeContent(message.content) : [],
  );
  expect(hints.filter((hint) => hint.includes('#1 [pending] A\n#2 [pending] B'))).toHaveLength(1);
});
