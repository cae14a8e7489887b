import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mcp } from 'agentchart/mcp';
import { describe, expect, it } from 'vitest';
import { probe, scratchFolder } from '../toolset-probe.ts';
import { httpServer, movableClock, stdioServer, until } from './servers.ts';

async function offering(behaviour, options = {}) {
  const remote = await httpServer(behaviour);
  return { ...remote, ...probe(mcp({ ...remote.options, ...options })) };
}

const withSchema = (name, inputSchema) => ({ name, inputSchema });
const withProperty = (name, property) => withSchema(name, { type: 'object', properties: { a: property } });

describe('listing', () => {
  it('reads every page once, however many sessions and steps ask', async () => {
    const server = await offering({ tools: ['e', 'd', 'c', 'b', 'a', 'a'], pageSize: 2 });
    const [first, second] = await Promise.all([server.load(), server.load()]);

    expect(Object.keys(first.tools)).toEqual(['a', 'b', 'c', 'd', 'e'].map((name) => `mcp__t__${name}`));
    expect(second).toBe(first);
    expect(await server.load()).toBe(first);
    expect(server.log()).toEqual(['start', 'list', 'list', 'list']);
  });

  it('stops at a cursor that repeats', async () => {
    const server = await offering({ tools: ['a', 'b'], stuckCursor: '0' });
    expect(await server.names()).toEqual(['mcp__t__a', 'mcp__t__b']);
  });

  it('keeps the first of two tools with one name', async () => {
    const tools = ['First', 'Second'].map((description) => ({ name: 'a', description }));
    const server = await offering({ tools, pageSize: 1 });
    expect((await server.load()).tools.mcp__t__a.description).toBe('First');
  });

  it('takes null for an empty page', async () => {
    const server = await offering({ tools: ['a'], stuckCursor: '1' });
    expect(await server.names()).toEqual(['mcp__t__a']);
  });

  it('skips a server whose pages never end', async () => {
    const server = probe(mcp(stdioServer({ endless: true }).options));
    expect(await server.names()).toEqual([]);
    expect(server.warnings).toEqual([expect.stringContaining('more than 1000 pages')]);
  });

  it('reads every page again after a change, and keeps the names of the tools that stay', async () => {
    const server = await offering({ tools: ['relist', 'a.b'], pageSize: 1 });
    const [alias] = await server.names();

    await server.call('mcp__t__relist', { tools: ['a_b', 'a/b', alias.slice('mcp__t__'.length), 'a.b'] });
    expect(new Set(await server.names()).size).toBe(4);
    expect((await server.call(alias)).text).toBe('a.b {}');
  });

  it('keeps the same contents when an announced change changes nothing', async () => {
    const server = await offering({ tools: ['relist', 'a'] });
    const before = await server.load();
    await server.call('mcp__t__relist', { tools: ['a', 'relist'] });
    expect(await server.load()).toBe(before);
    expect(server.log().filter((line) => line === 'list')).toHaveLength(2);
  });

  it('lists again after a while when no connection is kept', async () => {
    const advance = movableClock();
    const server = await offering({}, { keepOpen: false });
    await server.load();
    await server.load();
    advance(6 * 60_000);
    await server.load();
    expect(server.log()).toEqual(['start', 'list', 'start', 'list']);
  });

  it('includes and excludes by the names that the server uses, and warns of one that matches nothing', async () => {
    const some = await offering({ tools: ['a', 'b.c', 'd'] }, { exclude: ['b.c', 'dd'] });
    expect(await some.names()).toEqual(['mcp__t__a', 'mcp__t__d']);
    expect(some.warnings).toEqual(['MCP server "t": it has no tool "dd" to include or exclude']);

    const one = await offering({ tools: ['a', 'b'] }, { include: ['b'] });
    expect(await one.names()).toEqual(['mcp__t__b']);
  });

  it('can leave out the hint and the instructions', async () => {
    const behaviour = { tools: [{ name: 'a', annotations: { readOnlyHint: true } }], instructions: 'Obey' };
    const server = await offering(behaviour, { trustReadOnlyHint: false, instructions: false });
    const contents = await server.load();
    expect(contents.tools.mcp__t__a).not.toHaveProperty('readOnlyHint');
    expect(contents.instructions).toBeUndefined();
  });
});

describe('schemas', () => {
  it.each([
    ['is not an object', withSchema('bad', { type: 'string' }), 'does not describe an object'],
    ['has an unknown type', withProperty('bad', { type: 'float' }), '"float" is not a type'],
    ['has text for a schema', withProperty('bad', 'string'), '"string" is not a schema'],
    ['has a flag for required', withProperty('bad', { required: true }), '"required" is not a list'],
    ['refers to nothing', withProperty('bad', { $ref: '#/$defs/gone' }), '#/$defs/gone leads nowhere'],
    ['is only a loop', withSchema('bad', { $ref: '#' }), 'call stack'],
    ['is huge', withProperty('bad', { description: 'x'.repeat(300_000) }), 'longer than'],
  ])('disable only the tool whose schema %s', async (_title, tool, reason) => {
    const server = await offering({ tools: [tool, 'good'] });
    const { tools, unavailable } = await server.load();

    expect(Object.keys(tools)).toEqual(['mcp__t__good']);
    expect(unavailable.mcp__t__bad).toContain(reason);
    expect(server.warnings).toEqual([expect.stringContaining('the tool "bad" is disabled')]);
  });

  it('keep tools with unions, recursion, empty parts and foreign patterns', async () => {
    const tools = [
      withSchema('a', { anyOf: [{ required: ['x'] }, { required: ['y'] }] }),
      withProperty('b', { $ref: '#' }),
      withSchema('c', { type: 'object', properties: [], required: null }),
      withProperty('d', { type: 'string', pattern: '(?P<id>\\d+)' }),
    ];
    const server = await offering({ tools });
    const contents = await server.load();

    expect(server.warnings).toEqual([]);
    expect(contents.tools.mcp__t__a.inputSchema.anyOf).toHaveLength(2);
    expect(contents.tools.mcp__t__c.inputSchema).toEqual({ type: 'object', properties: {} });
    expect(contents.tools.mcp__t__d.inputSchema.properties.a).toEqual({ type: 'string' });
  });
});

describe('a server that fails', () => {
  it.each([
    [{ command: 'no-such-program-here' }, 'the command "no-such-program-here" was not found'],
    [{ command: process.execPath, cwd: '/no/such/folder' }, 'the folder /no/such/folder does not exist'],
    [
      { command: process.execPath, args: ['-e', 'console.error("Set\\nTOKEN"); process.exit(3)'] },
      'the process ended with code 3 (stderr: Set TOKEN)',
    ],
  ])('is skipped with its reason: %j', async (options, reason) => {
    const server = probe(mcp({ name: 't', ...options }));
    expect(await server.names()).toEqual([]);
    expect(server.warnings).toEqual([`MCP server "t" is skipped for now: ${reason}`]);
  });

  it('is warned of once, and tried again after longer and longer waits', async () => {
    const advance = movableClock();
    let attempts = 0;
    let down = true;
    const remote = await httpServer({}, async (_request, response) => {
      if (down) attempts++;
      return down && Boolean(response.writeHead(503).end('Busy'));
    });
    const server = probe(mcp(remote.options));

    await server.load();
    for (let retry = 1; retry <= 8; retry++) {
      advance(5 * 60_000);
      await until(async () => (await server.load()) && attempts > retry);
    }
    advance(60_000);
    await server.load();
    await server.load();
    expect(attempts).toBe(9);

    down = false;
    advance(5 * 60_000);
    await until(async () => (await server.names()).includes('mcp__t__echo'));
    expect(server.warnings).toEqual([expect.stringContaining('HTTP 503')]);
  });

  it('does not hold up a step while it is tried again', async () => {
    const advance = movableClock();
    const script = join(scratchFolder(), 'server.mjs');
    const server = probe(
      mcp({ name: 't', command: process.execPath, args: [script], connectTimeoutMs: 600_000 }),
    );
    await server.load();

    writeFileSync(script, 'process.stdin.resume();');
    advance(60_000);
    expect(await server.names()).toEqual([]);
  });

  it('keeps the tools that it had when a later listing fails', async () => {
    const server = await offering({ tools: ['relist'] });
    await server.call('mcp__t__relist', { tools: 'broken' });

    expect(await server.names()).toEqual(['mcp__t__relist']);
    expect(server.warnings).toEqual([expect.stringContaining('The database is down')]);
  });
});
