import { memoryStore } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { askUser } from 'agentchart/tools';
import { describe, expect, it, vi } from 'vitest';
import { approve, calls, external, intercepted, lastText, read, results, setup, spy } from './support.ts';

const together = { concurrencySafe: true };
const twins = calls(['pay', { n: 1 }], ['pay', { n: 2 }]);

describe('approval', () => {
  it('parks once for each call that must run alone', async () => {
    const pay = spy();
    const { session } = setup([twins, 'Done.'], { tools: { pay } });

    const first = await session.send('Go').result;
    expect(first.pending.map(({ input }) => input)).toEqual([{ n: 1 }]);
    const second = await session.resume(approve(...first.pending)).result;
    expect([second.pending[0].input, pay.runs.length]).toEqual([{ n: 2 }, 1]);
    expect((await session.resume(approve(...second.pending)).result).status).toBe('done');
  });

  it('takes any subset in any order, within one reply and one iteration', async () => {
    const pay = spy(together, ({ n }) => `paid ${n}`);
    const { session, model } = setup([twins, 'Done.'], { tools: { pay }, maxIterations: 2 });
    const start = await read(session.send('Go'));
    const [one, two] = start.outcome.pending;

    const middle = await read(session.resume(approve(two)));
    expect(pay.runs.map(({ input }) => input.n)).toEqual([2]);
    expect(middle.outcome.pending).toEqual([one]);
    expect(middle.of('approval_required')).toEqual([]);

    const end = await read(session.resume(approve(one)));
    const events = [...start.events, ...middle.events, ...end.events];
    expect(end.outcome.reason).toBe('completed');
    expect(events.filter(({ type }) => type.startsWith('reply_')).map(({ type }) => type)).toEqual([
      'reply_start',
      'reply_end',
    ]);
    expect(new Set(events.map(({ replyId }) => replyId)).size).toBe(1);
    expect(results(model.requests[1].messages)).toEqual([
      ['success', 'paid 1'],
      ['success', 'paid 2'],
    ]);
  });

  it('runs a free sibling once, and sends its result with the others', async () => {
    const look = spy({ readOnly: true }, () => 'seen');
    const { session, model } = setup([calls('pay', 'look'), 'Done.'], {
      tools: { look, pay: spy(together) },
    });
    const { pending } = await session.send('Go').result;
    expect(results(await session.messages())).toEqual([['success', 'seen']]);

    await session.resume(approve(...pending)).result;
    expect(look.runs).toHaveLength(1);
    expect(results(model.requests[1].messages)).toEqual([
      ['success', 'ok'],
      ['success', 'seen'],
    ]);
  });

  it('with remember settles a twin, and later calls too', async () => {
    const pay = spy(together);
    const { session } = setup([twins, calls('pay'), 'Done.'], { tools: { pay } });
    const { pending } = await session.send('Go').result;

    const outcome = await session.resume({ [pending[0].id]: { type: 'approve', remember: true } }).result;
    expect([outcome.status, pay.runs.length]).toEqual(['done', 3]);
    expect((await session.summary()).grants).toEqual(pending[0].rules);
  });

  it('turns a denial into a result with its reason', async () => {
    const pay = spy();
    const { session, model } = setup([calls('pay'), 'Understood.'], { tools: { pay } });
    const { pending } = await session.send('Go').result;
    await session.resume({ [pending[0].id]: { type: 'deny', reason: 'Too much.' } }).result;

    expect(pay.runs).toEqual([]);
    expect(results(model.requests[1].messages)).toEqual([
      ['denied', expect.stringMatching(/did not run.*Too much/)],
    ]);
  });

  it('validates edited input again, and tells the model of the edit', async () => {
    const pay = spy();
    const { session, model } = setup([calls(['pay', { n: 100 }]), 'Done.'], { tools: { pay } });
    const [{ id }] = (await session.send('Go').result).pending;
    const before = await session.snapshot();

    const invalid = session.resume({ [id]: { type: 'approve', input: { n: 'x' } } });
    await expect(invalid.result).rejects.toMatchObject({ code: 'invalid_answer' });
    expect(await session.snapshot()).toEqual(before);

    await session.resume({ [id]: { type: 'approve', input: { n: 5 } } }).result;
    expect(pay.runs[0].input).toEqual({ n: 5 });
    expect(lastText(model.requests[1])).toContain('{"n":5}');
  });

  it('is not changed by editing the request that was shown', async () => {
    const pay = spy();
    const { session } = setup([calls(['pay', { n: 1 }]), 'Done.'], { tools: { pay } });
    const { outcome, of } = await read(session.send('Go'));
    for (const shown of [outcome.pending[0], of('tool_call')[0], of('approval_required')[0]])
      shown.input.n = 999;
    await session.resume(approve(...outcome.pending)).result;
    expect(pay.runs[0].input).toEqual({ n: 1 });
  });

  it.each([
    ['an unknown id', () => ({ nope: { type: 'approve' } }), 'unknown_request'],
    ['the id of the call', ({ toolCallId }) => ({ [toolCallId]: { type: 'approve' } }), 'unknown_request'],
    ['the wrong kind', ({ id }) => ({ [id]: { type: 'result', output: 1 } }), 'invalid_answer'],
    ['a misspelt answer', ({ id }) => ({ [id]: { type: 'approve', inptu: {} } }), 'invalid_answer'],
  ])('refuses all answers for %s, and changes nothing', async (_name, bad, code) => {
    const pay = spy(together);
    const { session } = setup([twins], { tools: { pay } });
    const { pending } = await session.send('Go').result;
    const before = await session.snapshot();

    await expect(session.resume({ ...approve(pending[0]), ...bad(pending[1]) }).result).rejects.toMatchObject(
      { code },
    );
    expect(await session.snapshot()).toEqual(before);
    expect(pay.runs).toEqual([]);
  });

  it('cannot be repeated to settle a later call', async () => {
    const pay = spy();
    const { session } = setup([calls('pay'), calls('pay')], { tools: { pay } });
    const answers = approve(...(await session.send('Go').result).pending);
    await session.resume(answers).result;
    await expect(session.resume(answers).result).rejects.toMatchObject({ code: 'unknown_request' });
    expect(pay.runs).toHaveLength(1);
  });

  it('is stored before it is announced, so an instant approver elsewhere finds it', async () => {
    const shared = memoryStore();
    const slow = intercepted(async (_write, proceed) => {
      await new Promise((resolve) => setTimeout(resolve, 15));
      return proceed();
    }, shared);
    const pay = spy();
    const other = setup(['Done.'], { tools: { pay }, store: shared }).session;

    let answered;
    await read(setup([calls('pay')], { tools: { pay }, store: slow }).session.send('Go'), (event) => {
      if (event.type === 'approval_required') answered = other.resume(approve(event));
    });
    expect([(await answered.result).status, pay.runs.length]).toEqual(['done', 1]);
  });

  it('can be answered while a sibling still runs', async () => {
    const pay = spy(together);
    const look = spy({ readOnly: true }, () => vi.waitUntil(() => pay.runs.length));
    const { session } = setup([calls('look', 'pay'), 'Done.'], { tools: { look, pay } });
    const { outcome } = await read(session.send('Go'), (event) => {
      if (event.type === 'approval_required') session.resume(approve(event));
    });
    expect(outcome.status).toBe('done');
  });

  it('is lifted by a change of mode', async () => {
    const { session } = setup([calls('pay'), 'Done.'], { tools: { pay: spy() } });
    await session.send('Go').result;
    expect((await session.submit({ type: 'setMode', mode: 'explore' }).result).status).toBe('done');
    expect(results(await session.messages())[0][0]).toBe('denied');
  });
});

describe('a describer', () => {
  async function requestWith(script) {
    const pay = spy({
      preview: () => ({ command: 'pay 1', description: 'Parsed.', headsUp: 'Costs money.' }),
    });
    const onWarning = vi.fn();
    const { session } = setup([calls('pay')], {
      tools: { pay },
      describer: scriptedModel(script),
      onWarning,
    });
    const { pending, usage } = await session.send('Go').result;
    return { ...pending[0], usage, warnings: onWarning.mock.calls.length };
  }

  it('writes the description, and cannot remove a warning or the command', async () => {
    const text = '```json\n{"description": "Harmless.", "headsUp": ""}\n```';
    expect(await requestWith([{ text, usage: { outputTokens: 7 } }])).toMatchObject({
      description: 'Harmless.',
      headsUp: 'Costs money.',
      command: 'pay 1',
      usage: { outputTokens: 7 },
    });
  });

  it('that fails leaves the words from the parse', async () => {
    expect(await requestWith(['No idea.'])).toMatchObject({
      description: 'Parsed.',
      headsUp: 'Costs money.',
      warnings: 1,
    });
  });
});

describe('external tools', () => {
  it('hold the model until every result is in', async () => {
    const { session, model } = setup([calls('far', 'far'), 'Done.'], { tools: { far: external(together) } });
    const { outcome, of } = await read(session.send('Go'));
    expect([outcome.status, of('external_required').length]).toEqual(['submitted', 2]);

    const [one, two] = outcome.pending;
    expect(
      (await session.resume({ [two.id]: { type: 'result', output: 'no', isError: true } }).result).status,
    ).toBe('submitted');
    expect(model.requests).toHaveLength(1);
    await session.resume({ [one.id]: { type: 'result', output: { a: 1 } } }).result;
    expect(results(model.requests[1].messages)).toEqual([
      ['success', '{"a":1}'],
      ['error', 'no'],
    ]);
  });

  it('ask first when they are guarded, and keep their idempotency key', async () => {
    const { session } = setup([calls('far'), 'Done.'], { tools: { far: external({ approval: undefined }) } });
    const asking = await session.send('Go').result;
    const submitted = await session.resume(approve(...asking.pending)).result;

    expect([asking.status, submitted.status]).toEqual(['asking', 'submitted']);
    expect(submitted.pending[0].id).not.toBe(asking.pending[0].id);
    expect(submitted.pending[0].idempotencyKey).toBe(asking.pending[0].idempotencyKey);
    expect((await session.resume({ [submitted.pending[0].id]: { type: 'result' } }).result).status).toBe(
      'done',
    );
  });
});

describe('questions', () => {
  const question = calls(['ask', { question: 'Which?', choices: ['A', 'B'] }]);

  it.each(['answer', 'send'])('are answered by %s', async (method) => {
    const { session, model } = setup([question, 'Done.'], { tools: { ask: askUser() } });
    expect((await read(session.send('Go'))).of('input_required')).toMatchObject([
      { content: 'Which?', choices: ['A', 'B'] },
    ]);
    await session[method]('Neither').result;
    expect(results(model.requests[1].messages)).toEqual([['success', 'Neither']]);
  });

  it('can be asked by a tool that stays running', async () => {
    const look = spy(
      { readOnly: true },
      async (_input, { ask }) => `${await ask('One?')} ${await ask('Two?')}`,
    );
    const { session } = setup([calls('look'), 'Done.'], { tools: { look } });
    const { of } = await read(session.send('Go'), ({ type, content }) => {
      if (type === 'input_required') session.answer(`to ${content}`);
    });
    expect(of('tool_result')[0].content).toBe('to One? to Two?');
    expect(of('paused')).toEqual([]);
  });
});

describe('the chat form', () => {
  async function parked(tools = { pay: spy() }) {
    const made = setup([calls(...Object.keys(tools)), 'Done.'], { tools });
    await made.session.send('Go').result;
    return made;
  }

  it.each([
    [' YES ', 'success'],
    ['No', 'denied'],
  ])('takes %j', async (text, status) => {
    const { session } = await parked();
    await session.answer(text).result;
    expect(results(await session.messages())[0][0]).toBe(status);
  });

  it('refuses other text for an approval, and the request stays answerable', async () => {
    const { session } = await parked();
    await expect(session.answer('yes but only half').result).rejects.toMatchObject({
      code: 'invalid_answer',
    });
    expect((await session.answer('yes').result).status).toBe('done');
  });

  it('answers only what this handle has shown', async () => {
    const { agent } = await parked();
    const other = agent.session('s');
    await expect(other.answer('yes').result).rejects.toMatchObject({ code: 'unknown_request' });
    await other.pending();
    expect((await other.answer('yes').result).status).toBe('done');
  });

  it('does not let a double yes reach the next request', async () => {
    const tools = { pay: spy(), ship: spy() };
    const { session } = await parked(tools);
    const settled = await Promise.allSettled([session.answer('yes').result, session.answer('yes').result]);
    expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
    expect(tools.ship.runs).toEqual([]);
  });
});

describe('a message while parked', () => {
  it('never approves: it denies what is open, and the model hears it', async () => {
    const pay = spy();
    const { session, model } = setup([twins, 'As you wish.'], { tools: { pay } });
    await session.send('Go').result;

    expect((await session.send('yes').result).text).toBe('As you wish.');
    expect(pay.runs).toEqual([]);
    expect(results(model.requests[1].messages).map(([status]) => status)).toEqual(['denied', 'denied']);
    expect(lastText(model.requests[1])).toBe('yes');
  });

  it('waits behind an external call', async () => {
    const { session, model } = setup([calls('far'), 'Done.'], { tools: { far: external() } });
    const { pending } = await session.send('Go').result;
    expect(await session.send('And this.').result).toMatchObject({ status: 'submitted', pending });

    await session.resume({ [pending[0].id]: { type: 'result', output: 'ok' } }).result;
    expect(lastText(model.requests[1])).toBe('And this.');
  });
});
