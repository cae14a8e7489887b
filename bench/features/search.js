import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { rgPath } from '../../node_modules/@vscode/ripgrep/lib/index.js';
import { measure } from '../measure.js';
import { load } from '../product.js';

export const description =
  'Grep and Glob on 50,000 files, as an agent with a deny rule runs them, against ripgrep alone on the same job.';

const FILES = 50_000;
const REPEATS = 7;

/** Every file has "export". One in 500 is Markdown and has "needle". */
function plant() {
  const source = 'export const value = compute(first, second);\n'.repeat(40);
  for (let index = 0; index < FILES; index++) {
    const folder = `package${Math.floor(index / 1000)}/module${Math.floor(index / 50) % 20}`;
    if (index % 50 === 0) mkdirSync(folder, { recursive: true });
    if (index % 500 === 0) writeFileSync(`${folder}/file${index}.md`, `${source}needle\n`);
    else writeFileSync(`${folder}/file${index}.ts`, source);
  }
}

/** Runs one call in a new agent, timing the tool and the permission checks on what it finds. */
async function callTool(name, input) {
  const { createAgent } = await load('agentchart');
  const { scriptedModel } = await load('agentchart/testing');
  const { workspaceTools } = await load('agentchart/workspace');

  let result;
  let time;
  async function tool(call, next) {
    time = await measure(async () => (result = await next(call)));
    return result;
  }
  const agent = createAgent({
    model: scriptedModel([{ calls: [{ name, input }] }, 'Done']),
    tools: workspaceTools({ cwd: '.' }),
    permissions: { deny: ['Read(./secrets/**)'] },
    middleware: [{ tool }],
  });
  await agent.session().send('Search').result;
  await agent.close();
  return { wallMs: time.wallMs, lines: result.content[0].text.split('\n') };
}

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The two take turns, so that a change in load falls on both. `shown` results are expected on the page. */
function comparing(name, input, args, shown) {
  return async () => {
    plant();
    const [ours, bare] = [[], []];
    for (let round = 0; round < REPEATS; round++) {
      const { wallMs, lines } = await callTool(name, input);
      assert.equal(lines.filter((line) => line.startsWith('package')).length, shown);
      ours.push(wallMs);

      const run = () => promisify(execFile)(rgPath, ['--hidden', ...args, '.'], { maxBuffer: 2 ** 28 });
      bare.push((await measure(run)).wallMs);
    }
    return { wallMs: median(ours), 'ripgrep ms': median(bare) };
  };
}

const NEWEST_FIRST = ['--files', '--sortr=modified'];

export const cases = {
  'Grep, 100 files match': comparing('Grep', { pattern: 'needle' }, ['-l', 'needle'], 100),
  'Grep, all files match': comparing('Grep', { pattern: 'export' }, ['-l', 'export'], 250),
  'Grep, lines': comparing('Grep', { pattern: 'needle', output_mode: 'content' }, ['-n', 'needle'], 100),
  'Grep, counts': comparing('Grep', { pattern: 'export', output_mode: 'count' }, ['-c', 'export'], 250),
  'Glob, 100 files match': comparing('Glob', { pattern: '**/*.md' }, [...NEWEST_FIRST, '-g*.md'], 100),
  'Glob, most files match': comparing('Glob', { pattern: '**/*.ts' }, [...NEWEST_FIRST, '-g*.ts'], 250),
};

export const targets = (results) =>
  Object.entries(results).map(([name, result]) => ({
    name: `${name} / ripgrep`,
    value: result.wallMs / result['ripgrep ms'],
    atMost: 1.3,
  }));
