import { createAgent } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it } from 'vitest';

describe('a message that was accepted while a dead process had the lease', () => {
  it.each([
    ['a new session', []],
    ['a session at rest', ['earlier']],
  ])('is answered by resuming %s', async (_, earlier) => {
    const agent = createAgent({ model: scriptedModel(({ messages }) => messages.at(-1).content[0].text) });
    const session = agent.session('a');
    for (const message of earlier) await session.send(message).result;
    await agent.store.acquire('a', 200);
    await agent.store.post('a', { key: 'k', command: { type: 'send', message: 'posted' } });

    expect(await session.resume().result).toMatchObject({ status: 'done', text: 'posted' });
  });
});
