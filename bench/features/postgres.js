import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { startPostgres } from '../../test/support/postgres.ts';
import { agentOn, now, STEPS } from './postgres/agent.js';

export const description =
  'Workers on a throwaway PostgreSQL on the same machine, with a model that answers at once: how fast they clear a backlog, and what parked sessions cost them.';

const SESSIONS = 500;
const APPROVALS = 200;

async function nextMessage(worker) {
  return (await once(worker, 'message'))[0];
}

function usageOf(worker) {
  worker.send('usage');
  return nextMessage(worker);
}

/** Gives `work` a server's agent, the running workers and a way to run SQL. */
async function withWorkers(count, work) {
  const cluster = await startPostgres();
  const [agent, pool] = [
    agentOn(cluster.url, () => assert.fail('A server ran a tool')),
    new pg.Pool({ connectionString: cluster.url }),
  ];
  const workers = Array.from({ length: count }, () =>
    fork(new URL('postgres/worker.js', import.meta.url), [cluster.url], { execArgv: ['--expose-gc'] }),
  );

  try {
    await Promise.all(workers.map(nextMessage));
    return await work({
      agent,
      workers,
      sql: async (text, ...values) => (await pool.query(text, values)).rows[0],
    });
  } finally {
    for (const worker of workers) worker.kill();
    await agent.close();
    await Promise.all([agent.store.close(), pool.on('error', () => {}).end()]);
    await cluster.stop();
  }
}

/** What has been used so far: the workers' CPU, the store's tables and indexes, and transactions that wrote. */
async function totalsOf({ workers, sql }) {
  const usages = await Promise.all(workers.map(usageOf));
  const { bytes, commits } = await sql(
    `select sum(pg_total_relation_size(relid))::float8 as bytes, txid_current()::float8 as commits
     from pg_stat_user_tables where schemaname = 'agentchart'`,
  );
  return { cpuMs: usages.reduce((sum, { cpuMs }) => sum + cpuMs, 0), bytes, commits };
}

async function throughput({ agent, workers, sql }) {
  async function clear(prefix, sessions) {
    const item = { key: 'first', command: { type: 'send', message: 'work' } };
    await Promise.all(Array.from({ length: sessions }, (_, index) => agent.store.post(prefix + index, item)));
    while (await sql("select from agentchart.sessions where status = 'running' or waiting > 0 limit 1"))
      await sleep(25);
  }

  await clear('warm', 50 * workers.length);
  const [before, began] = [await totalsOf({ workers, sql }), now()];
  await clear('timed', SESSIONS);
  const seconds = (now() - began) / 1000;
  const after = await totalsOf({ workers, sql });

  const { count } = await sql(
    "select count(*)::int from agentchart.sessions where id like 'timed%' and status = 'done'",
  );
  assert.equal(count, SESSIONS);
  assert.equal((await agent.session('timed0').messages()).length, 2 * STEPS);
  const steps = SESSIONS * STEPS;
  return {
    'Steps a second': steps / seconds,
    'Worker CPU µs a step': (1000 * (after.cpuMs - before.cpuMs)) / steps,
    'Commits a step': (after.commits - before.commits) / steps,
    'Bytes a step': (after.bytes - before.bytes) / steps,
  };
}

async function approvals(parked, { agent, workers: [worker], sql }) {
  const { pending } = await agent.session('first').send('refund').result;

  // The rest are copies of that one's rows, which saves minutes.
  const copies = 'from generate_series(1, $1) as number, agentchart';
  await sql(
    `insert into agentchart.sessions (id, status, position, updated_at)
     select 'copy' || number, status, position, updated_at - number ${copies}.sessions`,
    parked - 1,
  );
  await sql(
    `insert into agentchart.journal select 'copy' || number, position, records ${copies}.journal`,
    parked - 1,
  );
  await sql('analyze');
  const { bytes } = await totalsOf({ workers: [], sql });

  const delays = [];
  for (let index = 0; index < APPROVALS; index++) {
    const session = agent.session(`copy${1 + Math.floor((index * (parked - 1)) / APPROVALS)}`);
    const [started, approved] = [nextMessage(worker), now()];
    const outcome = await session.resume({ [pending[0].id]: { type: 'approve' } }).result;
    assert.equal(outcome.status, 'done');
    delays.push((await started) - approved);
  }
  delays.sort((a, b) => a - b);

  const { heapMb, rssMb } = await usageOf(worker);
  return {
    'Approval to tool, median ms': delays[APPROVALS / 2],
    'p99 ms': delays[APPROVALS * 0.99],
    'Worker heap MB': heapMb,
    'Worker RSS MB': rssMb,
    'Bytes a session': bytes / parked,
  };
}

export const cases = {
  '1 worker': () => withWorkers(1, throughput),
  '2 workers': () => withWorkers(2, throughput),
  '4 workers': () => withWorkers(4, throughput),
  '1,000 parked': () => withWorkers(1, (scene) => approvals(1000, scene)),
  '100,000 parked': () => withWorkers(1, (scene) => approvals(100_000, scene)),
};

export const targets = ({ '1,000 parked': few, '100,000 parked': many }) => [
  {
    name: 'Approval to tool start with 100,000 parked, median ms',
    value: many['Approval to tool, median ms'],
    atMost: 50,
  },
  {
    name: 'Worker heap, 100,000 parked / 1,000 parked',
    value: many['Worker heap MB'] / few['Worker heap MB'],
    atMost: 1.1,
  },
];
