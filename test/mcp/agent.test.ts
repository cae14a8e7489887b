import { createAgent, tool } from 'agentchart';
import { mcp } from 'agentchart/mcp';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { EVERYTHING, isRunning, stdioServer, until } from './servers.ts';

const calling = (name, input) => ({ calls: [{ name, input }] });
const results = async (session) => (await session.messages()).filter(({ role }) => role === 'tool');
const served = (remote) => remote.log().filter((line) => line.startsWith('call'));
const everything = (options) =>
  mcp({ name: 'all', command: process.execPath, args: [EVERYTHING], ...options });
const allow = { allow: ['mcp__t__*'] };
const FORM = {
  message: 'Which colour?',
  requestedSchema: { type: 'object', properties: { colour: { type: 'string', enum: ['red', 'blue'] } } },
};

function agentWith(script, options) {
  const agent = createAgent({ model: scriptedModel(script), ...options });
  onTestFinished(() => agent.close());
  return agent;
}

describe('permissions', () => {
  const echo = calling('mcp__all__echo', { message: 'hi' });

  it('let a hinted tool run, refuse bad input, and ask for any other tool', async () => {
    const script = [
      echo,
      calling('mcp__all__get-sum', { a: 1 }),
      calling('mcp__all__toggle-simulated-logging'),
    ];
    const session = agentWith(script, { toolsets: [everything()] }).session();

    const { pending } = await session.send('Go').result;
    expect(pending).toMatchObject([{ kind: 'approval', tool: 'mcp__all__toggle-simulated-logging' }]);
    expect(await results(session)).toMatchObject([
      { status: 'success', content: [{ text: 'Echo: hi' }] },
      { status: 'error', content: [{ text: expect.stringContaining('required property "b"') }] },
    ]);
  });

  it('put rules above the hint', async () => {
    const permissions = { deny: ['mcp__all__*'] };
    const session = agentWith([echo, 'Done'], { toolsets: [everything()], permissions }).session();
    await session.send('Go').result;
    expect(await results(session)).toMatchObject([{ status: 'denied' }]);
  });

  it('ask when the hint is not trusted', async () => {
    const session = agentWith([echo], { toolsets: [everything({ trustReadOnlyHint: false })] }).session();
    expect((await session.send('Go').result).status).toBe('asking');
  });
});

it('a broken server leaves the other tools, with one warning', async () => {
  const warnings = [];
  const local = tool({
    description: 'Local',
    inputSchema: z.object({}),
    readOnly: true,
    execute: () => 'here',
  });
  const session = agentWith([calling('local'), calling('mcp__t__echo'), 'Done'], {
    tools: { local },
    toolsets: [mcp({ name: 'gone', command: 'no-such-program-here' }), mcp(stdioServer().options)],
    permissions: allow,
    onWarning: (message) => warnings.push(message),
  }).session();

  await session.send('Go').result;
  expect(await results(session)).toMatchObject([{ status: 'success' }, { status: 'success' }]);
  expect(warnings).toEqual([expect.stringContaining('MCP server "gone" is skipped')]);
});

it('two servers cannot have one name', () => {
  const toolsets = [mcp({ name: 'a', command: 'one' }), mcp({ name: 'a', command: 'other' })];
  expect(() => createAgent({ model: scriptedModel([]), toolsets })).toThrow('"a"');
});

it('a server killed during a call gives an error, the next call works, and a repeat asks first', async () => {
  const remote = stdioServer();
  const script = [calling('mcp__t__hang'), calling('mcp__t__echo'), calling('mcp__t__hang')];
  const agent = agentWith(script, { toolsets: [mcp(remote.options)], permissions: allow });
  const session = agent.session();

  const run = session.send('Go');
  for await (const { type } of run)
    if (type === 'tool_communication') process.kill(remote.pids()[0], 'SIGKILL');

  expect((await run.result).pending).toMatchObject([{ tool: 'mcp__t__hang' }]);
  expect(await results(session)).toMatchObject([{ status: 'error' }, { status: 'success' }]);
  expect(served(remote)).toEqual(['call hang', 'call echo']);

  await agent.close();
  expect(remote.pids().map(isRunning)).toEqual([false, false]);
});

it('an interrupt cancels the call on the server', async () => {
  const remote = stdioServer();
  const session = agentWith([calling('mcp__t__hang')], {
    toolsets: [mcp(remote.options)],
    permissions: allow,
  }).session();

  for await (const { type } of session.send('Go'))
    if (type === 'tool_communication') await session.interrupt();
  expect(await results(session)).toMatchObject([{ status: 'interrupted' }]);
  await until(() => remote.log().includes('cancelled'));
});

it('a flood of progress loses its oldest pieces to a slow reader, never the newest or the result', async () => {
  const script = [calling('mcp__t__flood', { count: 5000 }), 'Done'];
  const run = agentWith(script, { toolsets: [mcp(stdioServer().options)], permissions: allow })
    .session()
    .send('Go');
  await run.result;

  const contents = [];
  for await (const { type, content } of run) {
    if (type === 'tool_communication' || type === 'tool_result') contents.push(content);
  }
  expect(contents.length).toBeLessThan(2500);
  expect(contents.slice(-2)).toEqual(['5000/5000', 'flooded']);
});

describe('a question from a server', () => {
  async function asked() {
    const remote = stdioServer();
    const options = () => ({ toolsets: [mcp(remote.options)], permissions: allow });
    const session = agentWith([calling('mcp__t__ask', FORM), 'Done'], options()).session();
    const run = session.send('Go');
    for await (const event of run) {
      if (event.type === 'input_required') return { remote, options, session, run, question: event };
    }
    throw new Error('Nothing was asked');
  }

  it('is asked while the call stays running', async () => {
    const { remote, session, run, question } = await asked();
    expect(question.choices).toEqual(['red', 'blue', 'Skip']);

    await session.resume({ [question.id]: { type: 'answer', text: 'Blue' } }).accepted;
    expect((await run.result).status).toBe('done');
    const [{ content }] = await results(session);
    expect(JSON.parse(content[0].text)).toEqual({ action: 'accept', content: { colour: 'blue' } });
    expect(served(remote)).toEqual(['call ask']);
  });

  it('leaves the call uncertain in a process that takes over', async () => {
    const { remote, options, session } = await asked();
    const restored = await agentWith([], options()).restore(await session.snapshot());

    expect((await restored.resume().result).pending).toMatchObject([
      { kind: 'uncertain', tool: 'mcp__t__ask' },
    ]);
    expect(served(remote)).toEqual(['call ask']);
  });
});
