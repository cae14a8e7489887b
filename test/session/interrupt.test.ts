import { ModelError } from 'agentchart';
import { describe, expect, it } from 'vitest';
import { approve, calls, external, never, read, results, setup, spy, untilAborted } from './support.ts';

const together = { concurrencySafe: true };
const isRunning = (event) => event.type === 'state' && event.state === 'running';

/** Sends a message, and interrupts at the first event that `when` accepts. */
function interrupted(session, when) {
  return read(session.send('Go'), (event) => when(event) && session.interrupt());
}

describe('an interrupt', () => {
  it('does nothing to an idle or a finished session', async () => {
    const { session, agent } = setup(['Hello.']);
    expect((await read(session.submit({ type: 'interrupt' }))).events).toEqual([]);
    expect(await agent.sessions()).toEqual([]);

    await session.send('Go').result;
    const before = await session.snapshot();
    await session.interrupt();
    expect(await session.snapshot()).toEqual(before);
  });

  it('ends a reply that has only just been asked for', async () => {
    const { session, model } = setup(['Never.']);
    const run = session.send('Go');
    await session.interrupt();
    expect([(await run.result).status, model.requests.length]).toEqual(['interrupted', 0]);
  });

  it('keeps partial text and finished reasoning, and the conversation goes on', async () => {
    const { session, model } = setup([{ reasoning: 'Hm.', text: 'So far', hang: true }, 'Next.']);
    const { outcome } = await interrupted(session, ({ content }) => content === 'far');
    expect(outcome).toMatchObject({ status: 'interrupted', text: 'So far' });

    await session.send('Again').result;
    expect(model.requests[1].messages[1].content).toEqual([
      { type: 'reasoning', text: 'Hm.' },
      { type: 'text', text: 'So far' },
    ]);
  });

  it('stores no empty message when nothing but reasoning had come', async () => {
    const { session } = setup([{ reasoning: 'Hm.', hang: true }]);
    await interrupted(session, ({ type }) => type === 'reasoning');
    expect((await session.messages()).map(({ role }) => role)).toEqual(['user']);
  });

  it('keeps a half-streamed call together with its result, and never runs it', async () => {
    const pay = spy({ approval: 'never' });
    const { session } = setup([{ calls: [{ name: 'pay', arguments: '{"n":' }], hang: true }], {
      tools: { pay },
    });
    const { of } = await interrupted(session, ({ type }) => type === 'tool_call_delta');

    expect(of('tool_result')).toMatchObject([
      { status: 'interrupted', toolCallId: of('tool_call_delta')[0].toolCallId },
    ]);
    expect((await session.messages())[1].content).toMatchObject([
      { type: 'tool_call', name: 'pay', input: {} },
    ]);
    expect(pay.runs).toEqual([]);
  });

  it('ends a backoff', async () => {
    const { session } = setup([{ error: new ModelError('rate_limit', 'Wait', { retryAfterMs: 59_000 }) }]);
    expect((await interrupted(session, ({ type }) => type === 'retry')).outcome.status).toBe('interrupted');
  });

  it('closes running, asking, submitted and waiting calls, each with one result', async () => {
    const tools = {
      slow: spy({ readOnly: true }, untilAborted),
      pay: spy(together),
      far: external(together),
      later: spy(),
    };
    const { session } = setup([calls('slow', 'pay', 'far', 'later')], { tools });
    const { of, outcome } = await interrupted(session, ({ type }) => type === 'external_required');

    expect(outcome.status).toBe('interrupted');
    expect(
      of('tool_result')
        .map(({ toolCallId }) => toolCallId)
        .sort((a, b) => a.localeCompare(b)),
    ).toEqual(
      of('tool_call')
        .map(({ toolCallId }) => toolCallId)
        .sort((a, b) => a.localeCompare(b)),
    );
    expect(results(await session.messages())).toEqual([
      ['interrupted', 'Interrupted.'],
      ['interrupted', 'Interrupted before it ran.'],
      ['interrupted', expect.stringContaining('may or may not have taken effect')],
      ['interrupted', 'Interrupted before it ran.'],
    ]);
  });

  it('closes both kinds of request in a parked session, without announcing them again', async () => {
    const { session } = setup([calls('pay', 'far')], {
      tools: { pay: spy(together), far: external(together) },
    });
    const { pending } = await session.send('Go').result;
    const { events } = await read(session.submit({ type: 'interrupt' }));

    expect(events.map(({ type }) => type).filter((type) => type !== 'state')).toEqual([
      'request_closed',
      'tool_result',
      'request_closed',
      'tool_result',
      'reply_end',
    ]);
    await expect(session.resume(approve(pending[0])).result).rejects.toMatchObject({
      code: 'unknown_request',
    });
  });

  it('keeps the real result of a tool that finishes within the grace', async () => {
    const pay = spy({ approval: 'never' }, (...args) => untilAborted(...args).catch(() => 'paid anyway'));
    const { session } = setup([calls('pay')], { tools: { pay } });
    await interrupted(session, isRunning);
    expect(results(await session.messages())).toEqual([['success', 'paid anyway']]);
  });

  it('keeps what a generator had yielded', async () => {
    async function* execute() {
      yield 'so far ';
      await never();
    }
    const { session } = setup([calls('look')], {
      tools: { look: spy({ readOnly: true, execute }) },
      graceMs: 5,
    });
    await interrupted(session, ({ type }) => type === 'tool_communication');
    expect(results(await session.messages())).toEqual([['interrupted', 'so far Interrupted.']]);
  });

  it('reports a tool that does not stop as possibly done, and a repeat of it asks', async () => {
    const pay = spy({ approval: 'never' }, never);
    const { session } = setup([calls(['pay', { n: 1 }]), calls(['pay', { n: 1, stray: true }])], {
      tools: { pay },
      graceMs: 5,
    });
    await interrupted(session, isRunning);
    expect(results(await session.messages())[0][1]).toContain('may or may not have taken effect');

    const { pending } = await session.send('Try again').result;
    expect(pending).toMatchObject([
      { kind: 'approval', headsUp: expect.stringContaining('twice'), rules: [] },
    ]);
    expect(pay.runs).toHaveLength(1);
  });
});
