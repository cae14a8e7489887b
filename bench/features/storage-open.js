import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { measure } from '../measure.js';
import { load } from '../product.js';
import { scriptedRun } from '../scripted-run.js';

export const description =
  'A new process opens a SQLite store and reads every message of a long session that was never compacted.';

const { createAgent } = await load('agentchart');
const { sqliteStore } = await load('agentchart/sqlite');
const { scriptedModel } = await load('agentchart/testing');

const FILE = 'agent.db';

// Another process writes the session, so that the one that is measured starts cold.
if (import.meta.main) {
  const store = sqliteStore(FILE);
  const { sessionId } = await scriptedRun({ steps: Number(process.argv[2]) / 2, contextWindow: 1e8, store });
  await store.close();
  process.stdout.write(sessionId);
}

function opening(messages) {
  return () => {
    const id = execFileSync(process.execPath, [import.meta.filename, String(messages)], { encoding: 'utf8' });
    const agent = createAgent({ model: scriptedModel([]), store: sqliteStore(FILE) });
    return measure(async () => assert.equal((await agent.session(id).messages()).length, messages));
  };
}

export const cases = { '1,000 messages': opening(1000), '10,000 messages': opening(10_000) };

export const targets = ({ '1,000 messages': small, '10,000 messages': large }) => [
  { name: 'Elapsed ms for 10,000 messages', value: large.wallMs, atMost: 100 },
  { name: 'CPU, 10,000 messages / 1,000 messages', value: large.cpuMs / small.cpuMs, atMost: 11 },
];
