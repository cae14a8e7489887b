import { mcp, mcpServers, mcpServersSchema } from 'agentchart/mcp';
import { describe, expect, it } from 'vitest';
import { probe } from '../toolset-probe.ts';
import { httpServer, stdioServer } from './servers.ts';

const url = 'https://mcp.example/mcp';
const invalid = (part) =>
  expect.objectContaining({ code: 'invalid_config', message: expect.stringContaining(part) });

describe('mcp', () => {
  it.each([
    [{ name: 'a__b', command: 'x' }, 'name: expected letters'],
    [{ name: 'a_', command: 'x' }, 'name: expected letters'],
    [{ name: 'a' }, 'expected a command, or else a url'],
    [{ name: 'a', command: 'x', arguments: [] }, '"arguments"'],
    [{ name: 'a', command: 'x', url }, '"command"'],
    [{ name: 'a', url: 'mcp.example' }, 'expected an http or https URL'],
    [{ name: 'a', url: 'https://me:secret@mcp.example' }, 'credentials belong in headers'],
    [{ name: 'a', url, headers: { Key: 'secret\nmore' } }, 'headers.Key: expected one line'],
    [{ name: 'a', url, include: ['t'], exclude: ['t'] }, 'both include and exclude'],
    [{ name: 'a', url, timeoutMs: Infinity }, 'timeoutMs'],
  ])('refuses %j', (options, cause) => {
    expect(() => mcp(options)).toThrow(invalid(cause));
    expect(() => mcp(options)).not.toThrow('secret');
  });
});

describe('mcpServers', () => {
  it('starts what a usual file describes, with variables filled in', async () => {
    const { command, args } = stdioServer().options;
    const keys = new Set();
    const remote = await httpServer(
      { tools: ['a', 'b'] },
      async ({ headers }) => !keys.add(headers['x-key']),
    );
    const json = {
      theme: 'dark',
      mcpServers: {
        'My Tools.v2': { command, args, env: { A: '${KEY}', B: '${UNSET:-none}', C: 8 }, autoApprove: [] },
        web: {
          type: 'http',
          url: remote.options.url,
          headers: { 'X-Key': '${env:KEY}' },
          disabledTools: ['a'],
        },
        old: { command: '${UNSET}', disabled: true },
      },
    };

    const toolsets = mcpServers(json, { env: { KEY: '$& ${KEY}' } });
    expect(toolsets.map(({ name }) => name)).toEqual(['My_Tools_v2', 'web']);

    const [local, web] = toolsets.map(probe);
    const { env } = JSON.parse((await local.call('mcp__My_Tools_v2__env')).text);
    expect(env).toMatchObject({ A: '$& ${KEY}', B: 'none', C: '8' });
    expect(await web.names()).toEqual(['mcp__web__b']);
    expect([...keys]).toEqual(['$& ${KEY}']);
  });

  it('takes the inner object too, also after its schema has parsed it', () => {
    expect(mcpServers(mcpServersSchema.parse({ a: { url } }))).toHaveLength(1);
  });

  it.each([
    [[], 'Invalid mcpServers'],
    [{ servers: { a: { url } } }, 'rename the key "servers"'],
    [{ a: {} }, 'a: expected either "command" or "url"'],
    [{ a: { command: 'x', arg: [] } }, '"arg"'],
    [{ a: { command: 'x', args: '-y' } }, 'a.args'],
    [{ a: { command: 'x', type: 'sse' } }, 'goes with "command"'],
    [{ a: { command: 'x', headers: {} } }, '"headers"'],
    [{ a: { url: '${MISSING}' } }, '"a" needs the environment variable MISSING'],
    [{ 'a.b': { url }, 'a b': { url } }, 'would both be called "a_b"'],
  ])('refuses %j', (json, cause) => {
    expect(() => mcpServers(json, { env: {} })).toThrow(invalid(cause));
  });
});
