import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { agentEventSchema } from 'agentchart';
import { describe, expect, it } from 'vitest';
import { machine, obedient, PATIENCE, ROOT, served, writing } from './harness.ts';

const idIn = ({ stderr }) => /agentchart resume (\S+?),? /.exec(`${stderr} `)[1];
const jsonLines = ({ stdout }) => stdout.split('\n').map((line) => JSON.parse(line));

describe('with no model', () => {
  it('plays the demonstration to its end, and leaves nothing behind', async () => {
    const { run, home, project } = machine();
    const { stdout, stderr, exitCode } = await run([]);

    expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 });
    expect(stdout).toMatch(
      /scripted.*restored.*\+const FREE_FROM = 60.*Worker 2 finished.*begins: const FREE_FROM = 60.*--model/s,
    );
    expect([...readdirSync(home), ...readdirSync(project)]).toEqual([]);
  });
});

describe('one shot', () => {
  it('uses the provider whose key is set, AGENTS.md and piped input', async () => {
    const { run, put, project } = machine();
    const { server } = await served(obedient, { apiKey: 'sk-right' });
    put(join(project, 'AGENTS.md'), 'Use tabs.');
    put(join(project, 'notes.txt'), 'Buy \x1b[31mmilk');
    const env = { ANTHROPIC_API_KEY: 'sk-right', ANTHROPIC_BASE_URL: server.origin };

    const result = await run(['-p', 'Do this:'], { env, input: 'Read {"file_path":"notes.txt"}' });
    expect(result).toMatchObject({ stdout: 'The tool said:      1\tBuy ␛[31mmilk', stderr: '', exitCode: 0 });
    expect(server.requests[0].decoded.instructions).toContain('Use tabs.');
  });

  it('prints events as JSON lines, and tells of a cut answer by its exit code', async () => {
    const { flags } = await served([{ text: 'a\u202eb\x9b', finish: 'length' }]);
    const result = await machine().run([...flags, '--json', 'go'], { stdin: 'pipe' });

    const events = jsonLines(result).map((event) => agentEventSchema.parse(event));
    expect(events.at(-1)).toMatchObject({ type: 'reply_end', outcome: { text: 'a\u202eb\x9b' } });
    expect(result.stdout).toMatch(/^[\n -~]*$/);
    expect(result.exitCode).toBe(4);
  });

  it('ends quietly when its reader goes away', async () => {
    const { flags } = await served();
    const child = machine().run([...flags, '--json', 'hang'], { buffer: { stdout: false } });
    child.stdout.destroy();
    expect(await child).toMatchObject({ stderr: '', exitCode: 141 });
  });

  it.each([
    ['SIGINT', 130, 'interrupted'],
    ['SIGTERM', 143, 'running'],
  ])('on %s exits with %i and leaves the session %s', async (signal, exitCode, status) => {
    const { run } = machine();
    const { server, flags } = await served();
    const child = run([...flags, '-p', 'hang']);
    await expect.poll(() => server.requests.length, PATIENCE).toBe(1);
    child.kill(signal);

    expect((await child).exitCode).toBe(exitCode);
    const [session] = jsonLines(await run(['sessions', '--json']));
    expect([session.status, session.lease]).toEqual([status, undefined]);
  });

  it("offers an MCP file's tools, and starts none that changed since the file was named", async () => {
    const { run, put, project } = machine();
    const { flags } = await served();
    const server = join(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
    const serving = (folder) =>
      put(join(project, 'mcp.json'), {
        mcpServers: { files: { command: process.execPath, args: [server, folder] } },
      });
    const listing = ['-p', 'mcp__files__list_directory {"path":"."}'];

    serving('.');
    expect((await run([...flags, '--mcp-config', 'mcp.json', ...listing])).stdout).toContain(
      '[FILE] mcp.json',
    );
    expect((await run(['--continue', ...listing])).stdout).toContain('[FILE] mcp.json');

    serving('..');
    expect(await run(['--continue', ...listing])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/have changed.*--mcp-config/),
    });
    expect((await run(['--continue', '--mcp-config', 'mcp.json', ...listing])).stdout).toContain(
      '[DIR] home',
    );
  });
});

describe('a waiting session', () => {
  it('is approved from another folder, once, and runs in its own with its own rules', async () => {
    const { run, read, project, elsewhere } = machine();
    const { flags } = await served();
    const paused = await run([...flags, '--deny', 'Bash', '-p', writing('a.txt')]);
    expect(paused).toMatchObject({ exitCode: 3, stdout: '', stderr: expect.stringContaining('+hello') });
    expect(readdirSync(project)).toEqual([]);

    const away = (...args) => run(args, { cwd: elsewhere });
    const id = idIn(paused);
    expect((await away('sessions', '--status', 'asking')).stdout).toMatch(
      new RegExp(`${id}  asking .*${project}`),
    );
    expect(await away('--continue')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no session to continue'),
    });

    expect((await away('approve', id.slice(0, 6))).exitCode).toBe(0);
    expect(read('a.txt')).toBe('hello');
    expect(readdirSync(elsewhere)).toEqual([]);
    expect(await away('approve', id)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('Nothing is waiting'),
    });
    expect((await away('resume', id, '-p', 'Bash {"command":"echo hi"}')).stdout).toMatch(/denied/i);
  });

  it('can be forked, exported, deleted, imported elsewhere and denied', async () => {
    const { run, root, elsewhere } = machine();
    const { flags } = await served();
    const id = idIn(await run([...flags, '-p', writing('a.txt', 'x\x1b[2J\u202e')]));
    const file = join(root, 'session.json');

    const [shown, forked] = await Promise.all([
      run(['show', id]),
      run(['fork', id, '--id', 'copy']),
      run(['export', id, file]),
    ]);
    expect(shown.stdout).toContain('+x␛[2J<U+202E>');
    expect(forked.stdout).toBe('copy');
    await run(['delete', id]);
    expect(jsonLines(await run(['sessions', '--json']))).toMatchObject([{ id: 'copy' }]);

    const store = ['--store', join(root, 'other.db')];
    expect((await run(['import', file, ...store], { cwd: elsewhere })).stdout).toBe(id);
    expect((await run(['deny', id, '--reason', 'Not today', ...store, ...flags])).stdout).toContain(
      'Not today',
    );
    expect(jsonLines(await run(['sessions', '--json', ...store]))).toMatchObject([
      { status: 'done', directory: elsewhere },
    ]);
  });

  it("of the user's own agent runs in its folder, and never with the coding agent", async () => {
    const { run, put, root, project, elsewhere } = machine();
    const from = (path) => JSON.stringify(pathToFileURL(join(ROOT, 'src', path)).href);
    const store = join(root, 'own.db');
    const module = put(
      join(root, 'agent.mjs'),
      `import { createAgent } from ${from('index.ts')};
      import { sqliteStore } from ${from('stores/sqlite.ts')};
      import { scriptedModel } from ${from('testing/scripted-model.ts')};
      import { workspaceTools } from ${from('tools/workspace/index.ts')};
      const write = { calls: [{ name: 'Write', input: { file_path: 'a.txt', content: 'hi' } }] };
      export default createAgent({
        model: scriptedModel(({ messages }) => (messages.length === 1 ? write : 'Done')),
        tools: workspaceTools({ cwd: '.' }),
        store: sqliteStore(${JSON.stringify(store)}),
      });`,
    );
    const id = idIn(await run(['--agent', module, '-p', 'go']));

    expect(await run(['approve', id, '--store', store])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--agent'),
    });
    expect((await run(['approve', id, '--agent', module], { cwd: elsewhere })).stdout).toBe('Done');
    expect(existsSync(join(project, 'a.txt'))).toBe(true);
  });
});

it('answers a request for help on an unknown command with the list of commands alone', async () => {
  const { stderr, exitCode } = await machine().run(['help', 'sesions']);
  expect(stderr).toMatch(/^Usage: agentchart.*sessions.*scripted demonstration\.$/s);
  expect(exitCode).toBe(2);
});

it('prints a chart as Mermaid or JSON', async () => {
  const { run } = machine();
  const [mermaid, json] = await Promise.all([run(['chart']), run(['chart', 'tool-call', '--json'])]);
  expect(mermaid.stdout).toMatch(/^stateDiagram-v2.*reasoning/s);
  expect(JSON.parse(json.stdout).states).toHaveProperty('running');
});
