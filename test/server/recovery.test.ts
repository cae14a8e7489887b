import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sqliteStore } from 'agentchart/sqlite';
import { approving, refusal, shop, start, until } from './harness.ts';

/** Returns a function that opens another connection to one database. */
function database() {
  const folder = mkdtempSync(join(tmpdir(), 'agentchart-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return () => {
    const store = sqliteStore(join(folder, 'agent.db'));
    onTestFinished(() => store.close());
    return store;
  };
}

/** Leaves a session as a crash does: running, in the middle of a call, under a lease that nobody renews. */
async function abandon(store, id) {
  const { agent } = shop({ store });
  for await (const event of agent.session(id).send('slow')) if (event.state === 'running') break;
  await agent.close();
  expect((await store.info(id)).status).toBe('running');
  return store.acquire(id, 600_000);
}

const reaches = (api, id, status) =>
  until(async () => expect((await api.get(`/sessions/${id}`)).body.status).toBe(status));

test('a server continues what a crash left, at once or when its lease runs out', async () => {
  const open = database();
  const store = open();
  await store.renew('early', (await abandon(store, 'early')).epoch, 1);
  const { epoch } = await abandon(store, 'late');

  const { api, release } = await start({ recoverMs: 10 }, { store: open() });
  release();
  await reaches(api, 'early', 'done');
  expect((await store.info('late')).status).toBe('running');

  await store.renew('late', epoch, 1);
  await reaches(api, 'late', 'done');
});

describe('where workers run the sessions', () => {
  test('a send is accepted and can be followed before any record exists', async () => {
    const open = database();
    const { api, model } = await start({}, { store: open(), execution: 'workers' });
    const worker = shop({ store: open() });

    const send = () => api.post('/sessions/s/messages', { message: 'refund' }, { 'idempotency-key': 'k' });
    expect([(await send()).status, (await send()).status]).toEqual([202, 202]);
    expect((await api.get('/sessions/s')).body).toMatchObject({ position: 0 });
    const feed = await api.stream('/sessions/s/events');
    await worker.agent.advance('s');
    await until(() => expect(feed.events.map(({ type }) => type)).toContain('paused'));

    const [request] = (await api.get('/pending')).body.pending;
    const answers = [1, 2].map(() => api.post('/sessions/s/answers', approving(request)));
    await until(async () => expect(await worker.agent.store.inbox('s')).toHaveLength(2));
    await worker.agent.advance('s');

    expect(await Promise.all(answers)).toEqual(
      expect.arrayContaining([{ status: 202, body: { id: 's' } }, refusal(409, 'conflict')]),
    );
    expect([worker.refunds, worker.model.requests.length, model.requests.length]).toEqual([[5], 2, 0]);
  });

  test('a session is created and listed with no worker, and the server continues nothing itself', async () => {
    const store = database()();
    await store.renew('left', (await abandon(store, 'left')).epoch, 1);
    const queries = [];
    const watched = { ...store, list: (query) => (queries.push(query), store.list(query)) };
    const { api } = await start({ recoverMs: 10 }, { store: watched, execution: 'workers' });

    expect((await api.post('/sessions', { id: 's', message: 'hi' })).status).toBe(201);
    expect(queries).toEqual([]);
    expect((await api.get('/sessions')).body.sessions).toMatchObject([
      { id: 's' },
      { id: 'left', status: 'running' },
    ]);
  });
});
