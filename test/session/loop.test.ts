import { agentEventSchema, createAgent, ModelError, textOf } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { calls, deferred, json, read, setup, spy } from './support.ts';

const readOnly = { readOnly: true };

describe('a reply', () => {
  it('completes at the limit when its last allowed call is the answer', async () => {
    const { session, model } = setup([calls('look'), 'Found it.'], {
      tools: { look: spy(readOnly) },
      maxIterations: 2,
    });
    expect(await session.send('Go').result).toMatchObject({
      status: 'done',
      text: 'Found it.',
      reason: 'completed',
    });
    expect(model.requests).toHaveLength(2);
  });

  it('is wrapped up with one call, tools off, at the limit', async () => {
    const look = spy(readOnly);
    const script = [calls('look'), { text: 'So far.', ...calls('look') }];
    const { session, model } = setup(script, { tools: { look }, maxIterations: 1 });

    expect(await session.send('Go').result).toMatchObject({ text: 'So far.', reason: 'max_iterations' });
    expect(model.requests[1]).toMatchObject({ toolChoice: 'none', tools: model.requests[0].tools });
    expect(look.runs).toHaveLength(1);
  });

  it('has a stock answer when the wrap-up has no text', async () => {
    const { session } = setup([calls('look'), {}], { tools: { look: spy(readOnly) }, maxIterations: 1 });
    expect((await session.send('Go').result).text).toContain('limit');
  });

  it('reasons again after a response that only thinks', async () => {
    const { session, model } = setup([{ reasoning: 'Hm.' }, 'Yes.']);
    expect((await session.send('Go').result).text).toBe('Yes.');
    expect(model.requests[1].messages.at(-1)).toMatchObject({ role: 'user', hint: true });
  });

  it('sends a paused turn back unchanged', async () => {
    const { session, model } = setup([{ text: 'Searching', finish: 'pause' }, 'Yes.']);
    expect((await session.send('Go').result).text).toBe('Yes.');
    expect(model.requests[1].messages.at(-1).role).toBe('assistant');
  });

  it.each(['length', 'refusal'])('never ends as completed after a %s finish', async (finish) => {
    expect(await setup([{ text: 'Part', finish }]).session.send('Go').result).toMatchObject({
      reason: finish,
    });
  });

  it('emits valid events in order, with exact and estimated usage', async () => {
    const usage = { inputTokens: 10, outputTokens: 5, cacheReadTokens: 4 };
    const text = 'word '.repeat(300);
    const script = [
      { reasoning: 'Hm.', ...calls('look'), usage },
      { text, usage },
    ];
    const { events, outcome, of } = await read(
      setup(script, { tools: { look: spy(readOnly) } }).session.send('Go'),
    );

    for (const event of events) expect(agentEventSchema.parse(json(event))).toEqual(json(event));
    expect(events.every((event, index) => index === 0 || event.seq > events[index - 1].seq)).toBe(true);
    expect(new Set(events.map(({ replyId }) => replyId)).size).toBe(1);
    expect([events[0].type, events.at(-1).type]).toEqual(['reply_start', 'reply_end']);
    expect(
      of('token')
        .map(({ content }) => content)
        .join(''),
    ).toBe(text);
    expect(of('response')[0].content).toBe(text);
    expect(of('usage').find(({ estimated }) => estimated)).not.toHaveProperty('cacheReadTokens');
    expect(outcome.usage).toEqual({
      inputTokens: 20,
      outputTokens: 10,
      cacheReadTokens: 8,
      cacheCreationTokens: null,
    });
  });

  it('gives instructions, tools and approval functions the context of the session', async () => {
    const approval = vi.fn(() => false);
    const look = spy({ approval });
    const { session, model } = setup([calls('look'), 'Done.'], {
      context: async (id) => ({ user: `user-of-${id}` }),
      instructions: ({ context }) => `Serve ${context.user}.`,
      tools: { look },
    });
    await session.send('Go').result;

    expect(model.requests[0].instructions).toBe('Serve user-of-s.');
    expect(look.runs[0].context.context).toEqual({ user: 'user-of-s' });
    expect(approval.mock.calls[0][1].context).toEqual({ user: 'user-of-s' });
    expect(JSON.stringify(await session.export())).not.toContain('user-of-s');
  });
});

describe('a failing model', () => {
  const cut = { text: 'Half', error: new ModelError('stream_failed', 'Cut') };

  it('is retried, and its fragment discarded', async () => {
    const { session } = setup([cut, 'Whole.']);
    const { of, outcome } = await read(session.send('Go'));
    expect(of('retry')).toMatchObject([{ attempt: 2, content: 'Cut', fallback: false }]);
    expect(outcome.text).toBe('Whole.');
    expect(JSON.stringify(await session.messages())).not.toContain('Half');
  });

  it('gives way to a fallback, which the events name', async () => {
    const fallback = scriptedModel(['From the spare.'], { id: 'spare' });
    const { of, outcome } = await read(
      setup([cut, cut], { fallback, retry: { attempts: 2, baseDelayMs: 0 } }).session.send('Go'),
    );
    expect(of('model_call_start').map(({ model }) => model)).toEqual(['scripted', 'scripted', 'spare']);
    expect(outcome.text).toBe('From the spare.');
  });

  it('is not waited for when it asks for longer than the longest delay', async () => {
    const { session } = setup([
      { error: new ModelError('rate_limit', 'Later', { retryAfterMs: 3_600_000 }) },
    ]);
    expect(await session.send('Go').result).toMatchObject({
      status: 'failed',
      error: { code: 'rate_limit' },
    });
  });

  it('ends the reply, adds nothing to the conversation, and the next message works', async () => {
    const { session, model } = setup([
      { text: 'Half', error: new ModelError('authentication', 'No key') },
      'Hello.',
    ]);
    const { events } = await read(session.send('One'));
    expect(events.slice(-2)).toMatchObject([
      { type: 'error', code: 'authentication' },
      { type: 'reply_end' },
    ]);
    expect((await session.send('Two').result).text).toBe('Hello.');
    expect(model.requests[1].messages.map(({ role }) => role)).toEqual(['user', 'user']);
  });
});

describe('messages during a run', () => {
  function slow(script) {
    const started = deferred();
    const release = deferred();
    const look = spy(readOnly, () => (started.resolve(), release.promise));
    return { ...setup(script, { tools: { look } }), started: started.promise, release: release.resolve };
  }

  it('are queued as the next reply, each run with its own events', async () => {
    const { session, started, release } = slow([calls('look'), 'First.', 'Second.']);
    const first = session.send('One');
    await started;
    const second = session.send('Two');
    await second.accepted;
    release();

    const [one, two] = await Promise.all([read(first), read(second)]);
    expect([one.outcome.text, two.outcome.text]).toEqual(['First.', 'Second.']);
    expect(one.of('message_queued')).toMatchObject([{ content: 'Two', steering: false }]);
    expect(two.events[0]).toMatchObject({ type: 'reply_start', content: 'Two' });
  });

  it('steer the next step, and say when they were delivered', async () => {
    const { session, model, started, release } = slow([calls('look'), 'Steered.']);
    const run = session.send('One');
    await started;
    await session.steer('In French.');
    release();

    expect((await read(run)).of('message_delivered')).toMatchObject([{ content: 'In French.' }]);
    expect(model.requests[1].messages.slice(-2).map(({ role }) => role)).toEqual(['tool', 'user']);
  });

  it('get another step when they arrive during the answer', async () => {
    const { session } = setup(['One two three.', 'Steered.'], { modelOptions: { delayMs: 5 } });
    const { outcome, of } = await read(
      session.send('Go'),
      ({ content }) => content === 'One ' && session.steer('More.'),
    );
    expect([outcome.text, of('reply_start').length]).toEqual(['Steered.', 1]);
  });

  it('can be observed without a reply', async () => {
    const { session, model } = setup(['Noted.']);
    await session.observe('A fact.');
    await session.send('Go').result;
    expect(model.requests).toHaveLength(1);
    expect(model.requests[0].messages.map(({ content }) => textOf(content))).toEqual(['A fact.', 'Go']);
  });
});

describe('bad input', () => {
  const model = scriptedModel([]);

  it.each([
    [{ model, maxIteration: 3 }, 'maxIteration'],
    [{ model: 'gpt' }, 'model: expected a model'],
    [{ model, tools: { 'a.b': spy() } }, 'a tool name is'],
    [{ model, tools: { a: { ...spy(), excute() {} } } }, 'excute'],
    [{ model, tools: { a: spy({ inputSchema: z.string() }) } }, 'must be an object'],
    [{ model, budget: { cost: 1 } }, 'needs prices'],
    [
      { model, budget: { cost: 1, prices: { other: { input: 1, output: 1 } } } },
      'no entry for the model "scripted"',
    ],
  ])('in the options is named: %#', (options, cause) => {
    expect(() => createAgent(options)).toThrow(cause);
  });

  it.each(['', '  ', [], [{ type: 'tool_call' }], 7])(
    'as a message is refused, and stores nothing: %j',
    async (message) => {
      const { session, agent } = setup([]);
      await expect(session.send(message).result).rejects.toMatchObject({ code: 'invalid_input' });
      expect(await agent.sessions()).toEqual([]);
    },
  );
});

describe('blocks without text', () => {
  it('are dropped if they are text, and kept if they are signed reasoning', async () => {
    const signed = { type: 'reasoning', text: '', meta: { signature: 'opaque' } };
    const said = { type: 'text', text: 'Hello.' };
    const modelCall = async (call, next) => ({
      ...(await next(call)),
      content: [signed, { type: 'text', text: ' ' }, said],
    });
    const { session } = setup(['Hello.'], { middleware: [{ modelCall }] });
    await session.send('Go').result;
    expect((await session.messages())[1].content).toEqual([signed, said]);
  });
});
