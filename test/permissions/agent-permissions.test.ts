import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createAgent } from 'agentchart';
import { scriptedModel, type ScriptedCall } from 'agentchart/testing';
import { spawnWorkers } from 'agentchart/tools';
import { workspaceTools } from 'agentchart/workspace';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Outcome } from '../../src/core/outcome.ts';
import type { PermissionOptions } from '../../src/core/permission.ts';
import { createProject } from './project.ts';

const { cwd } = createProject();

const bash = (command: string): ScriptedCall => ({ name: 'Bash', input: { command } });
const exists = (name: string) => existsSync(join(cwd, name));

/** A session whose model makes these calls, one a step. */
function start(permissions: PermissionOptions, ...calls: ScriptedCall[]) {
  const model = scriptedModel([...calls.map((call) => ({ calls: [call] })), 'Done']);
  const agent = createAgent({ model, tools: workspaceTools({ cwd }), permissions });
  onTestFinished(() => agent.close());
  return { session: agent.session(), seen: () => JSON.stringify(model.requests.at(-1)?.messages) };
}

function requestOf(outcome: Outcome) {
  if (outcome.status !== 'asking') throw new Error(`Expected a request, but the reply is ${outcome.status}`);
  return outcome.pending[0]!;
}

describe('an agent with workspace tools', () => {
  it('remembers the rule that it showed, and no more', async () => {
    const { session } = start({}, bash('touch one'), bash('touch one'), bash('touch two'));

    const first = requestOf(await session.send('Go').result);
    expect(first).toMatchObject({ command: 'touch one', rules: ['Bash(touch one)'] });

    const next = await session.resume({ [first.id]: { type: 'approve', remember: true } }).result;
    expect(requestOf(next)).toMatchObject({ command: 'touch two' });
    expect([exists('one'), exists('two')]).toEqual([true, false]);
  });

  it('denies a line that a remembered rule covers', async () => {
    const { session, seen } = start(
      { deny: ['Edit(docs/**)'] },
      bash('touch three'),
      bash('cd docs && touch three'),
    );

    const { id } = requestOf(await session.send('Go').result);
    await session.resume({ [id]: { type: 'approve', remember: true } }).result;

    expect([exists('three'), exists('docs/three')]).toEqual([true, false]);
    expect(seen()).toContain('denies changing ./docs/three');
  });

  it('does not run input that was edited into something denied', async () => {
    const { session, seen } = start({ deny: ['Bash(mkdir:*)'] }, bash('touch four'));

    const { id } = requestOf(await session.send('Go').result);
    await session.resume({ [id]: { type: 'approve', input: { command: 'ls; mkdir four' } } }).result;

    expect(exists('four')).toBe(false);
    expect(seen()).toContain('denies running mkdir');
  });

  it('keeps to deny rules in bypass', async () => {
    const { session } = start(
      { mode: 'bypass', deny: ['Bash(mkdir:*)'] },
      bash('touch five && env mkdir six'),
      bash('touch seven'),
    );

    expect(await session.send('Go').result).toMatchObject({ status: 'done' });
    expect(['five', 'six', 'seven'].filter(exists)).toEqual(['seven']);
  });

  it.each([
    { name: 'Grep', input: { pattern: 'needle', output_mode: 'content' } },
    { name: 'Glob', input: { pattern: '**/*' } },
  ])('leaves denied and secret files out of $name', async (call) => {
    const { session, seen } = start({ deny: ['Read(./secrets/**)'] }, call);
    await session.send('Go').result;

    expect(seen()).toContain('src/a.ts');
    expect(seen()).not.toMatch(/secrets\/plan\.txt|server\.pem/);
  });
});

describe('a coordinator without workspace tools of its own', () => {
  const delegate = { name: 'spawn', input: { subtasks: [{ subtask: 'Make the file', summary: 'Make' }] } };

  it.each<[string, PermissionOptions, PermissionOptions, boolean]>([
    ['has a worker that writes', { mode: 'accept_edits' }, {}, true],
    ['lends a worker no more than its mode', { mode: 'explore' }, { mode: 'bypass' }, false],
    ['holds a worker to its deny rules', { mode: 'bypass', deny: ['Edit'] }, { allow: ['Write'] }, false],
    ['leaves a read-only worker read-only', { mode: 'bypass' }, { mode: 'explore' }, false],
  ])('%s', async (title, permissions, own, written) => {
    const worker = scriptedModel([
      { calls: [{ name: 'Write', input: { file_path: title, content: '' } }] },
      'Done',
    ]);
    const spawn = spawnWorkers({ model: worker, tools: workspaceTools({ cwd }), permissions: own });
    const agent = createAgent({
      model: scriptedModel([{ calls: [delegate] }, 'Done']),
      tools: { spawn },
      permissions,
    });
    onTestFinished(() => agent.close());

    expect(await agent.session().send('Go').result).toMatchObject({ status: 'done' });
    expect([worker.requests.length, exists(title)]).toEqual([2, written]);
  });
});
