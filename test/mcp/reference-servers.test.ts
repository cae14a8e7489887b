import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mcp } from 'agentchart/mcp';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { probe, scratchFolder } from '../toolset-probe.ts';
import { EVERYTHING, everythingOver, FILESYSTEM } from './servers.ts';

describe.each([
  ['stdio', undefined, { command: process.execPath, args: [EVERYTHING, 'stdio'] }],
  ['streamable HTTP', 'streamableHttp', {}],
  ['streamable HTTP, a connection for each call', 'streamableHttp', { keepOpen: false }],
  ['SSE', 'sse', {}],
])('server-everything over %s', (_title, transport, options) => {
  let remote;
  let toolset;
  const connect = () => probe({ load: toolset.load });

  beforeAll(async () => {
    remote = transport && (await everythingOver(transport));
    toolset = mcp({ name: 'all', ...options, ...(remote && { url: remote.url }) });
  });
  afterAll(async () => {
    await toolset.close();
    await remote?.stop();
  });

  it('lists its tools and instructions without a warning, once', async () => {
    const server = connect();
    const contents = await server.load();

    expect(server.warnings).toEqual([]);
    expect(contents.tools['mcp__all__get-sum'].inputSchema.required).toEqual(['a', 'b']);
    expect(contents.instructions).toContain('The MCP server "all" says');
    expect((await server.call('mcp__all__echo', { message: 'héllo 🌍' })).text).toBe('Echo: héllo 🌍');
    expect(await server.load()).toBe(contents);
  });

  it('converts images, resources, structured content and errors', async () => {
    const { call } = connect();

    const image = await call('mcp__all__get-tiny-image');
    expect(image.content).toContainEqual({ type: 'image', mediaType: 'image/png', data: expect.any(String) });
    const resource = await call('mcp__all__get-resource-reference', { resourceType: 'Blob', resourceId: 2 });
    expect(resource.text).toMatch(/\[Resource demo:\S+\]\nResource 2/);
    expect((await call('mcp__all__get-resource-links', { count: 1 })).text).toContain('[Resource demo://');

    const weather = await call('mcp__all__get-structured-content', { location: 'Chicago' });
    expect(JSON.parse(weather.text)).toHaveProperty('temperature');
    expect(await call('mcp__all__get-sum', { a: 'x' })).toMatchObject({ isError: true });
  });

  it('reports every piece of progress', async () => {
    const seen = [];
    const input = { duration: 0.03, steps: 3 };
    await connect().call('mcp__all__trigger-long-running-operation', input, {
      progress: (text) => seen.push(text),
    });
    expect(seen).toEqual(['1/3', '2/3', '3/3']);
  });

  it('fills in a form from the answers to its questions', async () => {
    const answers = { 'legal name': 'Ada', 'the terms': 'YES', hero: 'wonder woman', fish: 'Tuna, Trout' };
    const ask = async (question) =>
      Object.entries(answers).find(([key]) => question.includes(key))?.[1] ?? 'Skip';

    const { text } = await connect().call('mcp__all__trigger-elicitation-request', {}, { ask });
    expect(JSON.parse(text.split('Raw result:')[1]).content).toMatchObject({
      name: 'Ada',
      check: true,
      integer: 42,
      titledSingleSelectEnum: 'hero-3',
      titledMultipleSelectEnum: ['fish-1', 'fish-3'],
    });
  });
});

describe('server-everything', () => {
  it('runs a tool that exists only as a task', async () => {
    const { call } = probe(mcp({ name: 'all', command: process.execPath, args: [EVERYTHING] }));
    const { text } = await call('mcp__all__simulate-research-query', { topic: 'statecharts' });
    expect(text).toContain('Research Report: statecharts');
  });

  it.each(['streamableHttp', 'sse'])('killed during a call over %s is reached again', async (transport) => {
    let remote = await everythingOver(transport);
    onTestFinished(() => remote.stop());
    expect(remote.address).toBe('127.0.0.1');
    const { call } = probe(mcp({ name: 'all', url: remote.url }));

    const input = { duration: 600, steps: 6000 };
    const lost = await call('mcp__all__trigger-long-running-operation', input, { progress: remote.stop });
    expect(lost).toMatchObject({ isError: true, outcomeUnknown: true });
    expect(lost.text).not.toContain('timed out');

    await remote.stop();
    const refused = await call('mcp__all__echo', { message: 'anyone?' });
    expect(refused.text).toContain('ECONNREFUSED');
    expect(refused.outcomeUnknown).toBeUndefined();

    remote = await everythingOver(transport, remote.port);
    expect((await call('mcp__all__echo', { message: 'back' })).text).toBe('Echo: back');
  });
});

describe('server-filesystem', () => {
  it('writes and reads a file, and gives its text once', async () => {
    const folder = scratchFolder();
    const path = join(folder, 'note.txt');
    const { call, load } = probe(mcp({ name: 'fs', command: process.execPath, args: [FILESYSTEM, folder] }));

    await call('mcp__fs__write_file', { path, content: 'one\ntwo' });
    expect(readFileSync(path, 'utf8')).toBe('one\ntwo');
    expect((await call('mcp__fs__read_text_file', { path })).text).toBe('one\ntwo');
    expect((await call('mcp__fs__read_text_file', { path: join(folder, 'none') })).isError).toBe(true);

    const { tools } = await load();
    expect(tools.mcp__fs__read_text_file.readOnlyHint).toBe(true);
    expect(tools.mcp__fs__write_file.readOnlyHint).toBeUndefined();
    expect(Object.values(tools).filter((tool) => tool.readOnly || tool.idempotent)).toEqual([]);
  });
});
