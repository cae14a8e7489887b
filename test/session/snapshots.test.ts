import { readFileSync } from 'node:fs';
import { memoryStore, textOf } from 'agentchart';
import { describe, expect, it } from 'vitest';
import {
  approve,
  byStep,
  calls,
  crashedWhileRunning,
  external,
  json,
  never,
  results,
  setup,
  spy,
} from './support.ts';

const script = byStep(calls(['pay', { n: 1 }]));

async function parked(options = {}) {
  const pay = spy();
  const made = setup(script, { tools: { pay }, ...options });
  const { pending } = await made.session.send('Go').result;
  return { ...made, pay, pending, snapshot: json(await made.session.snapshot()) };
}

describe('a snapshot', () => {
  it('restores a pause in another agent, and saves again as it was', async () => {
    const { snapshot, pending } = await parked();
    const pay = spy();
    const session = await setup(script, { tools: { pay } }).agent.restore(snapshot);

    expect(await session.snapshot()).toEqual(snapshot);
    expect([(await session.resume(approve(...pending)).result).status, pay.runs.length]).toEqual(['done', 1]);
  });

  it('is a conflict once the store has moved on', async () => {
    const { snapshot, pending, session, agent } = await parked();
    await agent.restore(snapshot);
    await session.resume(approve(...pending)).result;
    await expect(agent.restore(snapshot)).rejects.toMatchObject({ code: 'conflict' });
  });

  it('brings a store that is behind up to date, but not one that went another way', async () => {
    const { snapshot, pending, agent, session } = await parked();
    const [copy, rival] = [0, 1].map(() => setup(script, { tools: { pay: spy() } }).agent);
    const moved = await copy.restore(snapshot);
    await moved.resume(approve(...pending)).result;
    await moved.send('More').result;

    await agent.restore(await moved.snapshot());
    expect(await session.messages()).toEqual(await moved.messages());

    await (await rival.restore(snapshot)).answer('no').result;
    await expect(rival.restore(await moved.snapshot())).rejects.toMatchObject({ code: 'conflict' });
  });

  it('cannot change a pending call in the store', async () => {
    const { snapshot, agent } = await parked();
    snapshot.threads.root.reply.calls[0].input.n = 999;
    await expect(agent.restore(snapshot)).rejects.toMatchObject({ code: 'conflict' });
  });

  it.each([
    ['null', () => null, 'invalid_snapshot', 'expected object'],
    ['text', JSON.stringify, 'invalid_snapshot', 'JSON.parse'],
    ['newer', (s) => ({ ...s, version: 2 }), 'unsupported_version', 'version 2'],
    ['without a root', (s) => ({ ...s, threads: {} }), 'invalid_snapshot', 'damaged'],
    ['mistyped', (s) => ({ ...s, position: 'x' }), 'invalid_snapshot', 'position'],
    ['with an orphaned call', (s) => (delete s.threads.root.reply, s), 'invalid_snapshot', 'has no result'],
  ])('that is %s is refused with the cause', async (_name, damage, code, cause) => {
    const { snapshot } = await parked();
    await expect(setup([]).agent.restore(damage(snapshot))).rejects.toMatchObject({
      code,
      message: expect.stringContaining(cause),
    });
  });
});

describe('export and import', () => {
  it('move a session with its history, and never overwrite one', async () => {
    const { session, pending } = await parked();
    const exported = json(await session.export());
    const { agent } = setup(script, { tools: { pay: spy() } });
    const imported = await agent.import(exported);

    expect(json(await imported.history())).toEqual(json(await session.history()));
    await expect(agent.import(exported)).rejects.toMatchObject({ code: 'conflict' });
    expect((await imported.resume(approve(...pending)).result).status).toBe('done');
  });

  it('refuse a journal with a record missing', async () => {
    const exported = await (await parked()).session.export();
    exported.records.splice(2, 1);
    await expect(setup([]).agent.import(exported)).rejects.toThrow('record 4 follows record 2');
  });
});

describe('stored samples of format version 1', () => {
  it.each([
    ['import', 'export'],
    ['restore', 'snapshot'],
  ])('open through %s', async (method, name) => {
    const { sampleAgent } = await import('./fixtures/v1-agent.ts');
    const data = JSON.parse(readFileSync(new URL(`fixtures/v1-${name}.json`, import.meta.url), 'utf8'));
    const session = await sampleAgent()[method](data);

    const pending = await session.pending();
    expect(pending).toMatchObject([
      { kind: 'approval', tool: 'refund', input: { cents: 500 }, path: [{ workerIdx: 1 }] },
    ]);
    expect((await session.resume(approve(...pending)).result).text).toContain('refunded');
    expect(textOf((await session.messages())[0].content)).toBe('Hello');
  });
});

describe('a fork', () => {
  it('has the conversation up to a message, and leaves its parent alone', async () => {
    const { session, model } = setup(['One.', 'Two.', 'Other.']);
    await session.send('1').result;
    await session.send('2').result;
    const messages = await session.messages();

    const fork = await session.fork({ at: messages[1].id });
    await fork.send('3').result;
    expect(model.requests[2].messages.map(({ content }) => textOf(content))).toEqual(['1', 'One.', '3']);
    expect(await session.messages()).toEqual(messages);
    await expect(session.fork({ at: 'nope' })).rejects.toMatchObject({ code: 'not_found' });
    await expect(session.fork({ id: 's' })).rejects.toMatchObject({ code: 'conflict' });
  });

  it('asks again under a new id for what its parent has pending', async () => {
    const { session, pending, pay } = await parked();
    const fork = await session.fork();
    await expect(fork.resume(approve(...pending)).result).rejects.toMatchObject({ code: 'unknown_request' });

    await fork.resume(approve(...(await fork.pending()))).result;
    expect(pay.runs).toHaveLength(1);
    expect(await session.pending()).toEqual(pending);
  });

  it('never runs unasked what its parent started or handed out', async () => {
    const again = byStep(calls('pay', 'far'), calls('pay', 'far'));
    const traits = { approval: 'never', idempotent: true, concurrencySafe: true };
    const store = await crashedWhileRunning(again, {
      pay: spy(traits, never),
      far: external({ concurrencySafe: true }),
    });
    const pay = spy(traits);
    const fork = await setup(again, {
      store,
      tools: { pay, far: external({ concurrencySafe: true }) },
    }).session.fork();

    expect(results(await fork.messages()).map(([status]) => status)).toEqual(['interrupted', 'interrupted']);
    expect((await fork.send('Go on').result).pending.map(({ kind }) => kind)).toEqual([
      'approval',
      'approval',
    ]);
    expect(pay.runs).toEqual([]);
  });

  it('at a message with calls closes them', async () => {
    const { session, pending } = await parked();
    await session.resume(approve(...pending)).result;
    const fork = await session.fork({ at: (await session.messages())[1].id });
    expect(results(await fork.messages())).toEqual([['interrupted', expect.stringContaining('forked')]]);
  });
});

describe('a deleted session', () => {
  it('is gone for every handle, and its id can be used again', async () => {
    const store = memoryStore();
    const { session, agent } = await parked({ store });
    const other = setup(['Fresh.'], { store }).session;
    await other.delete();
    expect(await agent.sessions()).toEqual([]);

    await other.send('New').result;
    expect((await session.messages()).map(({ content }) => textOf(content))).toEqual(['New', 'Fresh.']);
  });

  it('streams again under its old id', async () => {
    const { session } = setup(['One.', 'Two.']);
    await session.send('1').result;
    await session.delete();
    const types = [];
    for await (const { type } of session.send('2')) types.push(type);
    expect(types).toEqual(expect.arrayContaining(['reply_start', 'token', 'reply_end']));
  });
});
