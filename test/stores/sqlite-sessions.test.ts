import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { createAgent, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { deferred } from '../../src/core/awaitable.ts';
import { newPath, open, sizeOf } from './sqlite-files.ts';

const approving = ([{ id }]) => ({ [id]: { type: 'approve' } });
const textsOf = async (session) => (await session.messages()).map(({ content }) => textOf(content));

/** An agent with a connection of its own, as another process has. It refunds `steps` times, and then answers. */
function agentAt(path, { steps = 1, approval = 'always', execute = () => 'paid' } = {}) {
  const model = scriptedModel(
    ({ messages }) => (messages.length < 2 * steps ? { calls: [{ name: 'refund' }] } : 'Done.'),
    { contextWindow: 1e7 },
  );
  const tools = { refund: tool({ description: 'Refunds', inputSchema: z.object({}), approval, execute }) };
  const agent = createAgent({ model, tools, store: open(path), maxIterations: steps + 1 });
  onTestFinished(() => agent.close());
  return agent;
}

describe('sessions in a SQLite file', () => {
  it('open from a stored sample of version 1, and go on', async () => {
    const path = newPath();
    fs.copyFileSync(new URL('fixtures/v1.sqlite', import.meta.url), path);
    const execute = vi.fn(() => 'paid');
    const agent = agentAt(path, { execute });

    expect(await agent.store.list({ status: 'asking' })).toMatchObject([{ id: 'parked' }]);
    expect(await textsOf(agent.session('done\0'))).toEqual(['Refund \ud800', '', 'paid', 'Done.']);
    expect(await agent.store.inbox('posted')).toEqual([
      { key: 'k', command: { type: 'send', message: 'Refund me' } },
    ]);

    const parked = agent.session('parked');
    expect(await parked.resume(approving(await parked.pending())).result).toMatchObject({ text: 'Done.' });
    expect(execute).toHaveBeenCalledTimes(1);

    // Its process was killed inside the tool.
    expect(await agent.session('killed').resume().result).toMatchObject({ pending: [{ kind: 'uncertain' }] });
    expect(execute).toHaveBeenCalledTimes(1);
  });

  it('take under 500 KB for 200 steps with results of 1 KB', async () => {
    const path = newPath();
    const execute = () => randomBytes(512).toString('hex');
    const agent = agentAt(path, { steps: 200, approval: 'never', execute });
    await agent.session('a').send('Go').result;

    expect(await agentAt(path).session('a').messages()).toHaveLength(402);
    expect(sizeOf(path)).toBeLessThan(500_000);
  });

  it('run a tool once when two processes approve it together', async () => {
    const [path, execute] = [newPath(), vi.fn(() => 'paid')];
    const sessions = [1, 2].map(() => agentAt(path, { execute }).session('a'));
    const answers = approving((await sessions[0].send('Go').result).pending);
    const ends = await Promise.all(
      sessions.map((session) =>
        session.resume(answers).result.then(
          ({ status }) => status,
          ({ code }) => code,
        ),
      ),
    );

    expect(ends.filter((end) => end !== 'done')).toEqual([expect.stringMatching(/conflict|unknown_request/)]);
    expect(execute).toHaveBeenCalledTimes(1);
  });

  it("queue a second process's message behind the running reply", async () => {
    const [path, started, finish] = [newPath(), deferred(), deferred()];
    const execute = () => (started.resolve(), finish.promise);
    const [one, other] = [1, 2].map(() => agentAt(path, { approval: 'never', execute }).session('a'));

    const first = one.send('First');
    await started.promise;
    const second = other.send('Second');
    await second.accepted;
    finish.resolve('paid');
    await Promise.all([first.result, second.result]);

    expect(await textsOf(other)).toEqual(['First', '', 'paid', 'Done.', 'Second', 'Done.']);
  });

  it('stop before the next side effect when the file is gone', async () => {
    const path = newPath();
    const execute = vi.fn(() => fs.rmSync(path));
    const outcome = await agentAt(path, { steps: 2, approval: 'never', execute }).session().send('Go').result;

    expect(outcome.error).toEqual({ code: 'store_failed', message: expect.stringContaining('was deleted') });
    expect(execute).toHaveBeenCalledTimes(1);
  });
});
