import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { converse, optionsOf } from '../engines/agentchart.js';
import { play } from '../measure.js';
import { load } from '../product.js';
import { WORKLOADS } from '../workloads.js';

export const description =
  'The size on disk of a SQLite store that holds the `long` workload with its whole history.';

const { createAgent } = await load('agentchart');
const { sqliteStore } = await load('agentchart/sqlite');

function storing(steps) {
  return async (server) => {
    const store = sqliteStore('agent.db');
    async function engine(setting) {
      const agent = createAgent({ ...(await optionsOf(setting)), store });
      return async (onText) => {
        const session = agent.session();
        await converse(session, onText);
        assert.equal((await session.messages()).length, 2 * steps);
        await agent.close();
      };
    }

    await play(engine, { ...WORKLOADS.long, steps }, server);
    await store.close();
    const bytes = readdirSync('.').reduce((sum, file) => sum + statSync(file).size, 0);
    return { KB: bytes / 1000 };
  };
}

export const cases = { '200 steps': storing(200), '2,000 steps': storing(2000) };

export const targets = ({ '200 steps': small, '2,000 steps': large }) => [
  { name: 'KB for 200 steps', value: small.KB, atMost: 500 },
  { name: 'Bytes, 2,000 steps / 200 steps', value: large.KB / small.KB, atMost: 11 },
];
