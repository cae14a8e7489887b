// An agent that uses a real MCP server: the reference file server, over a scratch folder.
import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAgent, type Run } from 'agentchart';
import { mcp } from 'agentchart/mcp';
import { scriptedModel } from 'agentchart/testing';

const folder = await realpath(await mkdtemp(join(tmpdir(), 'notes-')));
const path = join(folder, 'todo.txt');
await writeFile(path, 'Water the plants');

const server = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-filesystem/dist/index.js',
);

const agent = createAgent({
  model: scriptedModel([
    { calls: [{ name: 'mcp__files__read_text_file', input: { path } }] },
    { calls: [{ name: 'mcp__files__write_file', input: { path, content: 'Water the plants\nBuy milk' } }] },
    'I added milk to the list.',
  ]),
  toolsets: [mcp({ name: 'files', command: process.execPath, args: [server, folder] })],
});

async function show(run: Run): Promise<void> {
  for await (const event of run) {
    if (event.type === 'tool_result') console.log(`${event.tool}: ${event.content}`);
    if (event.type === 'approval_required') console.log(`${event.tool} asks for approval`);
    if (event.type === 'response') console.log(event.content);
  }
}

// The server marks its read as read-only, so only the write asks.
const session = agent.session();
await show(session.send('Add milk to my list'));
await show(session.answer('yes'));
console.log(`\n${await readFile(path, 'utf8')}`);

await agent.close();
await rm(folder, { recursive: true });
