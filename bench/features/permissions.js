import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { measure } from '../measure.js';
import { load } from '../product.js';

export const description =
  'Judging calls under 40 rules: tools without subjects, shell lines, and the filter for search results.';

const { workspaceTools } = await load('agentchart/workspace');
// The policy is not public, and going through an agent would measure the agent.
const { compilePolicy } = await import('../../src/permissions/policy.ts');

const ten = (rule) => Array.from({ length: 10 }, (_, index) => rule(index));
const RULES = {
  allow: [...ten((n) => `Bash(npm run task${n}:*)`), ...ten((n) => `Edit(src/part${n}/**)`)],
  deny: [
    ...ten((n) => `Bash(git verb${n}:*)`),
    ...ten((n) => (n % 2 ? `Read(*.x${n})` : `Read(./vault${n}/**)`)),
  ],
};

function setUp() {
  const tools = { ...workspaceTools({ cwd: '.' }), lookup: { readOnly: true } };
  const policy = compilePolicy(RULES, { tools, complete: true });
  const callOf = async (name, input) => {
    const subjects = (await tools[name].subjects?.(input)) ?? [];
    return { name, tool: tools[name], subjects, mode: 'default', grants: [] };
  };
  return { policy, callOf };
}

function judging(name, input, times, prepare = () => {}) {
  return async () => {
    const { policy, callOf } = setUp();
    prepare();
    await callOf('Bash', { command: 'ls' });

    return measure(async () => {
      for (let done = 0; done < times; done++) {
        assert.equal(policy.decide(await callOf(name, input)).behavior, 'allow');
      }
    });
  };
}

function createTree() {
  for (let folder = 0; folder < 500; folder++) {
    mkdirSync(`src/${folder}`, { recursive: true });
    for (let file = 0; file < 100; file++) writeFileSync(`src/${folder}/${file}.ts`, '');
  }
}

async function filtering() {
  const { policy, callOf } = setUp();
  const call = await callOf('Grep', { pattern: 'x' });
  const paths = Array.from(
    { length: 50_000 },
    (_, n) => `${process.cwd()}/${n % 10 ? 'src' : 'vault0'}/package${n % 500}/lib/module${n}.ts`,
  );
  return measure(() => assert.equal(paths.filter((path) => policy.canRead(call, path)).length, 45_000));
}

const chain = (commands) => ({ command: Array(commands).fill('cat src/a.ts').join(' && ') });

export const cases = {
  '100,000 plain calls': judging('lookup', {}, 100_000),
  '1,000 short lines': judging('Bash', { command: 'npm run task1 2>&1 | tail -20 && git status' }, 1000),
  'A line of 100 commands': judging('Bash', chain(100), 1),
  'A line of 1,000 commands': judging('Bash', chain(1000), 1),
  'grep -r over 50,000 files': judging('Bash', { command: 'grep -r x src' }, 1, createTree),
  'Filtering 50,000 paths': filtering,
};

export const targets = (results) => [
  { name: 'Elapsed ms for a short line', value: results['1,000 short lines'].wallMs / 1000, atMost: 2 },
  {
    name: 'CPU, 1,000 commands / 100 commands',
    value: results['A line of 1,000 commands'].cpuMs / results['A line of 100 commands'].cpuMs,
    atMost: 15,
  },
  { name: 'Elapsed ms to filter 50,000 paths', value: results['Filtering 50,000 paths'].wallMs, atMost: 60 },
];
