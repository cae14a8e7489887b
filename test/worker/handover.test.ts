import { createAgent, tool } from 'agentchart';
import { postgresStore } from 'agentchart/postgres';
import { sqliteStore } from 'agentchart/sqlite';
import { scriptedModel } from 'agentchart/testing';
import { runWorker } from 'agentchart/worker';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { deferred } from '../../src/core/awaitable.ts';
import {
  canStartPostgres,
  findPostgres,
  hasPostgres,
  newSchema,
  startPostgres,
} from '../support/postgres.ts';

const callThenEcho = ({ messages }) =>
  messages.length === 1 ? { calls: [{ name: 'refund' }] } : `Heard ${messages.at(-1).content[0].text}`;

/** Servers and workers, each with a store of its own, as if on separate machines. */
function deployment(url) {
  const schema = newSchema();

  function newAgent({ script = callThenEcho, execute = () => 'paid', approval = 'never' } = {}) {
    const store = postgresStore(url, { schema, reconnectMs: 60_000 });
    const tools = { refund: tool({ description: 'Refunds', inputSchema: z.object({}), approval, execute }) };
    const agent = createAgent({
      model: scriptedModel(script),
      tools,
      store,
      execution: 'workers',
      leaseMs: 120_000,
    });
    onTestFinished(() => agent.close().then(() => store.close()));
    return agent;
  }

  return {
    server: () => newAgent({ script: [] }),
    worker: async (options) => {
      const worker = await runWorker(newAgent(options), { onWarning: () => {} });
      onTestFinished(() => worker.stop());
      return worker;
    },
  };
}

/** A tool that runs until it is told to finish. */
function heldTool() {
  const [started, finish] = [deferred(), deferred()];
  const execute = vi.fn(() => {
    started.resolve();
    return finish.promise;
  });
  return { execute, started: started.promise, finish: finish.resolve };
}

describe.skipIf(!hasPostgres)('servers and workers (needs PostgreSQL)', () => {
  let postgres;
  beforeAll(async () => void (postgres = await findPostgres()));
  afterAll(() => postgres.stop());

  it('takes a message at one server and its approval at another', async () => {
    const { server, worker } = deployment(postgres.url);
    const execute = vi.fn(() => 'paid');
    await worker({ execute, approval: 'always' });

    const { pending } = await server().session('a').send('Refund me').result;
    const answers = { [pending[0].id]: { type: 'approve' } };
    const results = await Promise.allSettled(
      [server(), server()].map((each) => each.session('a').resume(answers).result),
    );

    expect(results.flatMap(({ value }) => value ?? [])).toMatchObject([
      { status: 'done', text: 'Heard paid' },
    ]);
    expect(execute).toHaveBeenCalledTimes(1);
  });

  it('continues a parked session that was exported from SQLite', async () => {
    const { server, worker } = deployment(postgres.url);
    const refund = tool({ description: 'Refunds', inputSchema: z.object({}), execute: () => 'too early' });
    const store = sqliteStore(':memory:');
    onTestFinished(() => store.close());
    const before = createAgent({ model: scriptedModel(callThenEcho), tools: { refund }, store }).session('a');
    const { pending } = await before.send('Refund me').result;
    await worker({ approval: 'always' });

    const after = await server().import(await before.export());

    expect(await after.resume({ [pending[0].id]: { type: 'approve' } }).result).toMatchObject({
      text: 'Heard paid',
    });
  });

  it('streams tokens from a worker, and interrupts it from another server', async () => {
    const { server, worker } = deployment(postgres.url);
    await worker({ script: [{ text: 'one two three', hang: true }] });

    const run = server().session('a').send('Count');
    let text = '';
    for await (const event of run) {
      if (event.type !== 'token') continue;
      text += event.content;
      if (text.endsWith('three')) await server().session('a').interrupt();
    }

    expect(text).toBe('one two three');
    expect(await run.result).toMatchObject({ status: 'interrupted', text });
  });

  it('streams the first tokens to a server that is slow to hear that it has posted', async () => {
    const { server, worker } = deployment(postgres.url);
    const [agent, witness, streamed] = [server(), server(), deferred()];
    await worker({ script: [{ text: 'first', hang: true }] });

    const post = agent.store.post.bind(agent.store);
    agent.store.post = (id, item) => post(id, item).finally(() => streamed.promise);
    const events = agent.session('a').send('Go')[Symbol.asyncIterator]();
    let event;
    do event = (await events.next()).value;
    while (event.type !== 'token');
    streamed.resolve();
    await witness.session('a').interrupt();

    expect(event.content).toBe('first');
  });

  it('steers a session that runs elsewhere', async () => {
    const { server, worker } = deployment(postgres.url);
    const { execute, started, finish } = heldTool();
    await worker({ execute });

    const run = server().session('a').send('Refund me');
    await started;
    await server().session('a').steer('to my card');
    finish('paid');

    expect(await run.result).toMatchObject({ text: 'Heard to my card' });
  });

  it('drains by finishing the running tool and leaving the rest to another worker', async () => {
    const { server, worker } = deployment(postgres.url);
    const { execute, started, finish } = heldTool();
    const leaving = await worker({ execute, script: [{ calls: [{ name: 'refund' }] }] });
    const agent = server();

    const run = agent.session('a').send('Refund me');
    await started;
    const stopped = leaving.stop();
    finish('paid');
    await stopped;
    expect(await agent.store.info('a')).toEqual(expect.not.objectContaining({ lease: expect.anything() }));
    await worker({ execute });

    expect(await run.result).toMatchObject({ status: 'done', text: 'Heard paid' });
    expect(execute).toHaveBeenCalledTimes(1);
  });
});

describe.skipIf(!canStartPostgres)('a worker through a restart (needs initdb)', () => {
  it("keeps a tool's result that arrives while the database is down, and takes new work", async () => {
    const cluster = await startPostgres();
    onTestFinished(() => cluster.stop());
    const { server, worker } = deployment(cluster.url);
    const { execute, started, finish } = heldTool();
    await worker({ execute });
    const agent = server();

    const run = agent.session('a').send('Refund me');
    await started;
    await cluster.crash();
    finish('paid');
    await cluster.start();

    expect(await run.result).toMatchObject({ status: 'done', text: 'Heard paid' });
    expect(await agent.session('b').send('And me').result).toMatchObject({ status: 'done' });
  });
});
