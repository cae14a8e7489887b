import { connect, createServer } from 'node:net';
import { postgresStore } from 'agentchart/postgres';
import { storeConformance } from 'agentchart/testing';
import { execa } from 'execa';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  canStartPostgres,
  findPostgres,
  freePort,
  hasPostgres,
  newSchema,
  startPostgres,
} from '../support/postgres.ts';

const item = (key) => ({ key, command: { type: 'interrupt' } });
const token = (seq, content = `t${seq}`) => ({
  type: 'token',
  sessionId: 'a',
  replyId: 'r',
  seq,
  at: 0,
  content,
});
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
const write = (lease, change = {}) => ({
  epoch: lease.epoch,
  position: lease.position,
  records: [{ position: lease.position + 1 }],
  status: 'running',
  consumed: [],
  release: false,
  ...change,
});

function open(source, options) {
  const store = postgresStore(source, options);
  onTestFinished(() => store.close());
  return store;
}

/** Watches a session, and resolves once the watch has begun. */
async function listen(store, id) {
  const heard = [];
  onTestFinished(store.watch(id, (signal) => heard.push(...(signal.events ?? [signal.type]))));
  await eventually(() => expect(heard).toEqual(['appended', 'posted']));
  heard.length = 0;
  return heard;
}

/** A way to the database that can lose the reply to one statement. */
async function lossyProxy(url) {
  const target = new URL(url);
  const [port, host] = [Number(target.port || 5432), target.hostname];
  const proxy = { url: '', loseNextReply: undefined };
  const server = createServer((client) => {
    const upstream = connect(port, host);
    client.on('error', () => {}).pipe(upstream);
    upstream.on('error', () => {});
    upstream.on('data', (data) => {
      const meanwhile = proxy.loseNextReply;
      if (!meanwhile) return void client.write(data);
      proxy.loseNextReply = undefined;
      upstream.destroy();
      void meanwhile().then(() => client.destroy());
    });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  target.host = `127.0.0.1:${server.address().port}`;
  proxy.url = target.href;
  return proxy;
}

describe.skipIf(!hasPostgres)('the PostgreSQL store (needs PostgreSQL)', () => {
  let postgres;
  beforeAll(async () => void (postgres = await findPostgres()));
  afterAll(() => postgres.stop());

  function pair() {
    const schema = newSchema();
    return [open(postgres.url, { schema }), open(postgres.url, { schema })];
  }

  function newPool(config = {}) {
    const pool = new pg.Pool({ connectionString: postgres.url, ...config });
    onTestFinished(() => pool.end());
    return pool;
  }

  for (const { name, run } of storeConformance(() => postgresStore(postgres.url, { schema: newSchema() }))) {
    it(`${name}`, () => expect(run()).resolves.toBeUndefined());
  }

  it('migrates once when many start at once', async () => {
    const schema = newSchema();
    const stores = Array.from({ length: 12 }, () => open(postgres.url, { schema }));
    await Promise.all(stores.map((store, index) => store.post('a', item(`k${index}`))));

    expect(await stores[0].inbox('a')).toHaveLength(12);
  });

  it('refuses a schema from a later release', async () => {
    const schema = newSchema();
    await open(postgres.url, { schema }).list();
    await newPool().query(`update ${schema}.versions set version = 99`);

    await expect(open(postgres.url, { schema }).list()).rejects.toMatchObject({
      code: 'unsupported_version',
    });
  });

  it('works on a pool of one connection, and leaves it open', async () => {
    const pool = newPool({ max: 1 });
    const store = postgresStore(pool, { schema: newSchema() });
    const heard = await listen(store, 'a');
    await store.post('a', item('k'));
    await eventually(() => expect(heard).toEqual(['posted']));
    await store.close();

    expect((await pool.query('select 1 as one')).rows).toEqual([{ one: 1 }]);
    await expect(store.list()).rejects.toMatchObject({ code: 'closed' });
  });

  it('takes racing posts on a pool that is serializable by default', async () => {
    const pool = newPool({ options: '-c default_transaction_isolation=serializable' });
    const store = open(pool, { schema: newSchema() });
    await Promise.all(Array.from({ length: 10 }, (_, index) => store.post('a', item(`k${index}`))));

    expect(await store.inbox('a')).toHaveLength(10);
  });

  it("judges leases by the database's clock", async () => {
    const [one, other] = pair();
    await one.acquire('a', 600_000);
    vi.setSystemTime(Date.now() + 3_600_000);
    onTestFinished(() => void vi.useRealTimers());

    expect(await other.acquire('a', 1000)).toBeUndefined();
    expect((await other.info('a')).lease).toBeDefined();
  });

  it('passes live events of any size to other processes, in order with appends', async () => {
    const [writer, reader] = pair();
    const [heard, unrelated] = [await listen(reader, 'a'), await listen(reader, 'b')];
    const lease = await writer.acquire('a', 60_000);
    const before = Array.from({ length: 2000 }, (_, seq) => token(seq));
    const after = [token(2000, '😀é\0\ud800"\\'.repeat(9000)), token(2001, 'x'.repeat(40_000)), token(2002)];

    for (const event of before) writer.publish('a', event);
    await writer.append('a', write(lease));
    for (const event of after) writer.publish('a', event);

    await eventually(() => expect(heard.at(-1)).toEqual(after.at(-1)));
    expect(heard).toEqual([...before, 'appended', ...after]);
    expect(unrelated).toEqual([]);
  });

  it('sends what was published before it closes', async () => {
    const [writer, reader] = pair();
    const heard = await listen(reader, 'a');
    writer.publish('a', token(1));
    await writer.close();

    await eventually(() => expect(heard).toEqual([token(1)]));
  });

  it('writes once when the reply to a write is lost', async () => {
    const proxy = await lossyProxy(postgres.url);
    const store = open(proxy.url, { schema: newSchema() });
    await store.list();

    proxy.loseNextReply = async () => {};
    const lease = await store.acquire('a', 60_000);
    proxy.loseNextReply = async () => {};
    await store.append('a', write(lease, { release: true }));

    expect(await store.read('a')).toEqual([{ position: 1 }]);
  });

  it('does not call it a conflict when it cannot tell whether it wrote', async () => {
    const [proxy, schema] = [await lossyProxy(postgres.url), newSchema()];
    const [store, other] = [open(proxy.url, { schema }), open(postgres.url, { schema })];
    const lease = await store.acquire('a', 60_000);

    proxy.loseNextReply = () => other.acquire('a', 60_000);
    await expect(store.append('a', write(lease, { release: true }))).rejects.toMatchObject({
      code: 'store_failed',
    });
  });

  it('lets a process end without closing it', async () => {
    const args = ['--import', 'tsx', 'test/stores/fixtures/forget-to-close.ts', postgres.url, newSchema()];
    expect((await execa('node', args)).stdout).toBe('heard');
  });
});

describe.skipIf(!canStartPostgres)('the PostgreSQL store through a restart (needs initdb)', () => {
  it('waits for the database, keeps its lease, listens again, and gives up in the end', async () => {
    const cluster = await startPostgres();
    onTestFinished(() => cluster.stop());
    const [store, hasty] = [
      open(cluster.url, { reconnectMs: 60_000 }),
      open(cluster.url, { reconnectMs: 50 }),
    ];
    const heard = await listen(hasty, 'a');
    const lease = await store.acquire('a', 600_000);

    await cluster.crash();
    const appended = store.append('a', write(lease));
    await expect(hasty.list()).rejects.toMatchObject({ code: 'store_failed' });
    await cluster.start();
    await appended;

    expect(await hasty.read('a')).toEqual([{ position: 1 }]);
    await eventually(() => expect(heard).toContain('posted'));
    store.publish('a', token(1));
    await eventually(() => expect(heard).toContainEqual(token(1)));
  });
});

describe('a PostgreSQL store that is set up wrongly', () => {
  it('names a database that is not there, without its password', async () => {
    const error = await open(`postgres://me:hunter2@127.0.0.1:${await freePort()}/db`)
      .list()
      .catch((thrown) => thrown);

    expect(error).toMatchObject({ code: 'store_failed', message: expect.stringContaining('ECONNREFUSED') });
    expect(error.message).not.toContain('hunter2');
  });

  it('refuses what is no URL, an unsafe schema name and a misspelt option', () => {
    expect(() => postgresStore(undefined)).toThrow('expected a postgres:// URL');
    expect(() => postgresStore('agent.db')).toThrow('expected a postgres:// URL');
    expect(() => postgresStore('postgres://', { schema: 'a"b' })).toThrow('lower-case letters');
    expect(() => postgresStore('postgres://', { shema: 'a' })).toThrow('shema');
  });
});
