import { postgresStore } from 'agentchart/postgres';
import { sqliteStore } from 'agentchart/sqlite';
import { runWorker } from 'agentchart/worker';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { deferred } from '../../src/core/awaitable.ts';
import { DATABASE } from '../../src/stores/postgres/database.ts';
import { sweep } from '../../src/worker/queue.ts';
import {
  canStartPostgres,
  findPostgres,
  hasPostgres,
  newSchema,
  startPostgres,
} from '../support/postgres.ts';

const NEVER = 3_600_000;
const item = (key) => ({ key, command: { type: 'interrupt' } });
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

async function leave(store, id, status, { ttlMs = 60_000, release = true } = {}) {
  const lease = await store.acquire(id, ttlMs);
  if (!lease) return;
  const [records, consumed] = [[{ position: lease.position + 1 }], lease.inbox.map(({ key }) => key)];
  await store.append(id, { ...lease, records, status, consumed, release });
}

describe.skipIf(!hasPostgres)("a worker's queue (needs PostgreSQL)", () => {
  let postgres;
  let pool;
  beforeAll(async () => {
    postgres = await findPostgres();
    pool = new pg.Pool({ connectionString: postgres.url }).on('error', () => {});
  });
  afterAll(async () => {
    await pool.end();
    await postgres.stop();
  });

  function open(schema = newSchema()) {
    const store = postgresStore(postgres.url, { schema });
    onTestFinished(() => store.close());
    const jobs = async () => (await pool.query(`select * from ${schema}_queue.jobs order by id`)).rows;
    return { store, schema, jobs };
  }

  async function work(store, options = {}, advance = (id) => leave(store, id, 'done')) {
    const worker = await runWorker({ store, advance, close: async () => {} }, options);
    onTestFinished(() => worker.stop());
    return worker;
  }

  const finished = async (store) => (await store.list({ status: 'done' })).map(({ id }) => id).sort();

  it('gets a job with each post, from a store that was told nothing of workers', async () => {
    const { store, schema, jobs } = open();
    await (await work(store)).stop();
    const server = open(schema).store;
    await server.post('a', item('k'));
    await server.post('a', item('k'));

    expect(await jobs()).toMatchObject([{ task_identifier: 'advance', queue_name: null }]);
  });

  it('runs a posted session without a sweep, whatever its id', async () => {
    const { store } = open();
    await work(store, { sweepMs: NEVER });
    await store.post('a\0\ud800"', item('k'));

    await eventually(async () => expect(await finished(store)).toEqual(['a\0\ud800"']));
  });

  it('finds what was posted before any worker existed, and what dead ones left', async () => {
    const { store } = open();
    await store.post('posted', item('k'));
    await leave(store, 'handed over', 'running');
    await leave(store, 'killed', 'running', { ttlMs: 50, release: false });
    await work(store, { sweepMs: 20 });

    await eventually(async () => expect(await finished(store)).toEqual(['handed over', 'killed', 'posted']));
  });

  it('sweeps only sessions with work, no lease and no job that waits', async () => {
    const { store, schema } = open();
    await (await work(store)).stop();
    await leave(store, 'parked', 'asking');
    await leave(store, 'alive', 'running', { release: false });
    await store.post('queued', item('k'));
    expect(await sweep(store[DATABASE])).toBe(0);

    await pool.query(
      `update ${schema}_queue._private_jobs set locked_at = now(), locked_by = 'a killed worker'`,
    );
    expect([await sweep(store[DATABASE]), await sweep(store[DATABASE])]).toEqual([1, 0]);
  });

  it('backs off from a session that always fails, says why, and goes on with others', async () => {
    const { store, jobs } = open();
    const warnings = [];
    await work(store, { sweepMs: 10, onWarning: (message) => warnings.push(message) }, async (id) => {
      if (id === 'bad') throw new Error('unreadable');
      await leave(store, id, 'done');
    });
    await store.post('bad', item('k'));
    await store.post('good', item('k'));

    await eventually(async () => {
      expect(await finished(store)).toEqual(['good']);
      expect(new Set((await jobs()).map((job) => job.last_error))).toEqual(
        new Set(['session "bad": unreadable']),
      );
      expect(await sweep(store[DATABASE])).toBe(0);
    });
    expect(warnings[0]).toContain('session "bad": unreadable');
    expect(warnings[0]).not.toContain('agentchart');
  });

  it('reports a failure whose message PostgreSQL could not hold as it is', async () => {
    const { store, jobs } = open();
    await work(store, { sweepMs: NEVER, onWarning() {} }, () => Promise.reject(new Error('a\0b\ud800')));
    await store.post('bad', item('k'));

    await eventually(async () =>
      expect(await jobs()).toMatchObject([{ last_error: 'session "bad": a\ufffdb\ufffd' }]),
    );
  });

  it('takes more than 2³¹ posts in its life', async () => {
    const { store, schema } = open();
    await work(store, { sweepMs: NEVER });
    await pool.query(`select setval(pg_get_serial_sequence($1, 'id'), 2147483646)`, [
      `${schema}_queue._private_tasks`,
    ]);
    for (const id of ['a', 'b', 'c']) await store.post(id, item('k'));

    await eventually(async () => expect(await finished(store)).toEqual(['a', 'b', 'c']));
  });

  it('gives a session one slot, however much is posted to it while it runs', async () => {
    const { store } = open();
    const held = deferred();
    await work(store, { concurrency: 2, sweepMs: NEVER }, async (id) => {
      if (id === 'busy') await held.promise;
      await leave(store, id, 'done');
    });
    for (const key of ['k', 'l', 'm']) await store.post('busy', item(key));
    await store.post('other', item('k'));

    await eventually(async () => expect(await finished(store)).toEqual(['other'])).finally(held.resolve);
    await eventually(async () => expect(await store.inbox('busy')).toEqual([]));
  });

  it('goes on when another queue is set up in the same database', async () => {
    const { store } = open();
    await work(store);
    await store.post('before', item('k'));
    await eventually(async () => expect(await finished(store)).toEqual(['before']));

    await work(open().store);
    await store.post('after', item('k'));
    await eventually(async () => expect(await finished(store)).toEqual(['after', 'before']));
  });

  it('is set up once when many workers start at once', async () => {
    const { store, schema } = open();
    await Promise.all(Array.from({ length: 6 }, () => work(open(schema).store)));
    await store.post('a', item('k'));

    await eventually(async () => expect(await finished(store)).toEqual(['a']));
  });
});

describe.skipIf(!canStartPostgres)("a worker's queue through an outage (needs initdb)", () => {
  it('goes on after jobs have ended and failed unreported, and stops during another outage', async () => {
    const cluster = await startPostgres();
    onTestFinished(() => cluster.stop());
    const store = postgresStore(cluster.url, { reconnectMs: 0 });
    onTestFinished(() => store.close());

    const [down, seen, onWarning] = [deferred(), new Set(), vi.fn()];
    async function advance(id) {
      seen.add(id);
      await down.promise;
      if (id === 'fails') throw new Error('No database');
    }
    const worker = await runWorker({ store, advance, close: async () => {} }, { sweepMs: NEVER, onWarning });
    for (const id of ['ends', 'fails']) await store.post(id, item('k'));
    await eventually(() => expect(seen.size).toBe(2));

    await cluster.crash();
    down.resolve();
    await eventually(() =>
      expect(onWarning).toHaveBeenCalledWith(expect.stringContaining('PostgreSQL store failed')),
    );
    await cluster.start();
    await eventually(() => store.post('later', item('k')));
    await eventually(() => expect(seen).toContain('later'));

    await cluster.crash();
    await expect(worker.stop()).resolves.toBeUndefined();
  });
});

describe('a worker that is set up wrongly', () => {
  it('refuses another kind of store, and a misspelt option', async () => {
    await expect(runWorker({ store: sqliteStore(':memory:') })).rejects.toThrow('postgresStore');
    await expect(runWorker({ store: postgresStore('postgres://') }, { concurency: 2 })).rejects.toThrow(
      'concurency',
    );
  });
});
