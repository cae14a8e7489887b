import { createAgent, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { toolGroups } from '../../src/tools/groups.ts';
import { probe } from '../toolset-probe.ts';

const simple = (result, options = { readOnly: true }) =>
  tool({ description: result, inputSchema: z.object({}), execute: () => result, ...options });

const groups = () =>
  toolGroups({
    billing: {
      description: 'Money',
      instructions: 'Count in cents.',
      tools: { refund: simple('refunded', {}) },
    },
    shipping: { description: 'Parcels', tools: { track: simple('in transit') } },
  });

const reset = (input) => ({ name: 'reset_tools', input });
const offered = (request) => request.tools.map(({ name }) => name).sort();
const lastResult = (request) => request.messages.at(-1).content[0].text;

describe('in an agent', () => {
  it('only the base tools and the chosen groups are sent, and each choice replaces the last', async () => {
    const model = scriptedModel([
      { calls: [reset({ billing: true })] },
      { calls: [reset({ shipping: true })] },
      { calls: [reset({})] },
      'Done',
    ]);
    await createAgent({ model, tools: { now: simple('noon') }, toolsets: [groups()] })
      .session()
      .send('Go').result;

    expect(model.requests.map(offered)).toEqual([
      ['now', 'reset_tools'],
      ['now', 'refund', 'reset_tools'],
      ['now', 'reset_tools', 'track'],
      ['now', 'reset_tools'],
    ]);
    expect(lastResult(model.requests[1])).toContain('Count in cents.');
    expect(model.requests.map(({ instructions }) => instructions.includes('cents'))).toEqual([
      false,
      true,
      false,
      false,
    ]);
  });

  it('a call to a tool that is off names its group, and an unknown group changes nothing', async () => {
    const model = scriptedModel([
      { calls: [{ name: 'track' }] },
      { calls: [reset({ shiping: true })] },
      'Done',
    ]);
    await createAgent({ model, toolsets: [groups()] })
      .session()
      .send('Go').result;

    expect(lastResult(model.requests[1])).toContain('the group "shipping"');
    expect(model.requests[2].messages.at(-1).status).toBe('error');
    expect(offered(model.requests[2])).toEqual(['reset_tools']);
  });

  it('a tool with a misspelt option is left out, with a warning', async () => {
    const tools = { x: { ...simple('x'), aproval: 'always' } };
    const model = scriptedModel(['Done']);
    const onWarning = vi.fn();
    const toolsets = [toolGroups({ a: { description: 'A', active: true, tools } })];
    await createAgent({ model, toolsets, onWarning }).session().send('Go').result;

    expect(offered(model.requests[0])).toEqual(['reset_tools']);
    expect(onWarning.mock.calls).toEqual([[expect.stringContaining('"aproval"')]]);
  });

  it('the choice survives a restore, and belongs to one session', async () => {
    const first = scriptedModel([{ calls: [reset({ billing: true })] }, { calls: [{ name: 'refund' }] }]);
    const session = createAgent({ model: first, toolsets: [groups()] }).session();
    const { pending } = await session.send('Refund').result;

    const model = scriptedModel(['Done', 'Hello']);
    const agent = createAgent({ model, toolsets: [groups()] });
    const restored = await agent.restore(JSON.parse(JSON.stringify(await session.snapshot())));
    await restored.resume({ [pending[0].id]: { type: 'approve' } }).result;
    await agent.session().send('Hi').result;

    expect(lastResult(model.requests[0])).toBe('refunded');
    expect(model.requests.map(offered)).toEqual([['refund', 'reset_tools'], ['reset_tools']]);
  });

  it('a call beside the one that switches its group off ends the same with and without a restore', async () => {
    async function finish(restore) {
      const calls = [reset({ shipping: true }), { name: 'refund' }];
      const model = scriptedModel([{ calls: [reset({ billing: true })] }, { calls }, 'Done']);
      const start = () => createAgent({ model, toolsets: [groups()] });

      let session = start().session();
      const { pending = [] } = await session.send('Go').result;
      if (restore) session = await start().restore(await session.snapshot());
      await session.resume(Object.fromEntries(pending.map(({ id }) => [id, { type: 'approve' }]))).result;
      return { asked: pending.length, result: lastResult(model.requests[2]) };
    }

    const direct = await finish(false);
    expect(await finish(true)).toEqual(direct);
    expect([0, 'refunded']).toContain(direct.asked && direct.result);
  });
});

describe('the toolset', () => {
  it('returns the same contents for the same choice', async () => {
    const set = probe(groups());
    const off = await set.load();
    await set.call('reset_tools', { billing: true });
    const on = await set.load();

    expect(await set.load()).toBe(on);
    await set.call('reset_tools', { billing: false });
    expect(await set.load()).toBe(off);
  });

  it('loads an inner toolset only while its group is on, follows its changes, and closes it', async () => {
    let contents = { tools: { a: simple('a') }, instructions: 'Inner advice' };
    const inner = { load: vi.fn(() => contents), close: vi.fn() };
    const set = probe(toolGroups({ web: { description: 'Web', toolsets: [inner] } }));

    await set.call('reset_tools', { web: true });
    expect(inner.load).not.toHaveBeenCalled();
    expect((await set.load()).instructions).toBe('Inner advice');

    contents = { tools: { b: simple('b') } };
    expect(await set.names()).toEqual(['reset_tools', 'b']);
    await set.call('reset_tools', {});
    expect((await set.load()).unavailable).toEqual({ b: expect.stringContaining('"web"') });

    await set.toolset.close();
    expect(inner.close).toHaveBeenCalledOnce();
  });

  it('can start with a group on, and outlives an inner toolset that throws', async () => {
    const broken = { load: () => Promise.reject(new Error('No luck')) };
    const set = probe(
      toolGroups({ a: { description: 'A', active: true, tools: { x: simple('x') }, toolsets: [broken] } }),
    );

    expect(await set.load()).toBe(await set.load());
    expect(await set.names()).toEqual(['reset_tools', 'x']);
    expect(set.warnings).toEqual([expect.stringContaining('No luck')]);
  });

  it('lets groups share a tool, and warns of two tools with one name', async () => {
    const shared = simple('shared');
    const group = (result) => ({ description: result, active: true, tools: { shared, x: simple(result) } });
    const set = probe(toolGroups({ a: group('first'), b: group('second') }));

    expect((await set.call('x')).text).toBe('first');
    expect(set.warnings).toEqual([expect.stringContaining('named "x"')]);
  });

  it.each([
    [{}, 'at least one group'],
    [{ a: { description: 'A', toolsets: [groups(), groups()] } }, 'two toolsets are named'],
    [{ a: { description: 'A', tool: {} } }, '"tool"'],
    [{ 'a b': { description: 'A' } }, 'a name is 1 to 64'],
    [{ a: { description: 'A', tools: { reset_tools: simple('x') } } }, 'is taken'],
  ])('refuses bad groups %#', (given, cause) => {
    expect(() => toolGroups(given)).toThrow(cause);
  });
});
