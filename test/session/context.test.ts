import { createAgent, ModelError, textOf } from 'agentchart';
import { anthropic } from 'agentchart/anthropic';
import { modelServer } from 'agentchart/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { transcriptProblem } from '../../src/core/transcript.ts';
import { calls, external, json, lastText, read, setup, spy } from './support.ts';

const small = { contextWindow: 2000 };
const look = spy({ readOnly: true }, () => 'x'.repeat(600));
const isSummary = ({ instructions }) => instructions.includes('handover');

/** Calls two tools for `steps` steps, then answers. */
function working(steps, summary: unknown = 'The summary.', extra = {}) {
  let step = 0;
  return (request) =>
    isSummary(request) ? summary : step++ < steps ? { ...calls('look', 'look'), ...extra } : 'Done.';
}

describe('compaction', () => {
  it('cuts between whole steps inside one reply, and leaves the journal whole', async () => {
    const { session, model } = setup(working(20), { tools: { look }, modelOptions: small });
    const { of, outcome } = await read(session.send('Go'));

    expect([outcome.text, (await session.messages()).length]).toEqual(['Done.', 62]);
    expect(of('compaction').length).toBeGreaterThan(2);
    expect(model.requests.map(({ messages }) => transcriptProblem(messages)).filter(Boolean)).toEqual([]);
    expect(textOf(model.requests.at(-1).messages[0].content)).toContain('The summary.');
    expect(lastText(model.requests.findLast(isSummary))).toContain(
      'Summary of what came before:\nThe summary.',
    );
  });

  it.each([0.2, 0.25, 0.3, 0.35])('never parts a result from its call when it keeps %d', async (keep) => {
    const { session, model } = setup(working(8), {
      tools: { look },
      modelOptions: small,
      compaction: { keep },
    });
    expect((await read(session.send('Go'))).of('compaction')).not.toEqual([]);
    expect(model.requests.map(({ messages }) => transcriptProblem(messages)).filter(Boolean)).toEqual([]);
  });

  it('keeps requests append-only in between, and changes the prefix when they are not', async () => {
    const { session, model } = setup(working(20), { tools: { look }, modelOptions: small });
    await session.send('Go').result;

    const requests = model.requests.filter((request) => !isSummary(request));
    for (const [index, { prefix, messages }] of requests.slice(1).entries()) {
      const extendsLast = requests[index].messages.every((message, at) => message === messages[at]);
      expect(prefix === requests[index].prefix).toBe(extendsLast);
    }
  });

  it('goes by real usage plus an estimate of what came since', async () => {
    const compactions = async (inputTokens) => {
      const { session } = setup(working(3, 'The summary.', { usage: { inputTokens, outputTokens: 0 } }), {
        tools: { look },
        modelOptions: small,
      });
      return (await read(session.send('Go'))).of('compaction').length;
    };
    expect(await compactions(1200)).toBe(0);
    expect(await compactions(1400)).toBeGreaterThan(0);
  });

  it.each([
    ['fails', { error: new ModelError('model_rejected', 'boom') }],
    ['comes back empty', {}],
  ])('falls back to truncation, and says so, when the summary %s', async (_name, summary) => {
    const { session, model } = setup(working(8, summary), { tools: { look }, modelOptions: small });
    const { of, outcome } = await read(session.send('Go'));
    expect([outcome.text, of('compaction')[0].error]).toEqual(['Done.', expect.any(String)]);
    expect(textOf(model.requests.at(-1).messages[0].content)).toContain('removed');
    expect(await session.messages()).toHaveLength(26);
  });

  it('does not loop when the instructions alone pass the threshold', async () => {
    const { session, model } = setup(() => 'A short answer of a few words.', {
      instructions: 'x'.repeat(7000),
      modelOptions: small,
      compaction: { keep: 0.001 },
    });
    for (const message of ['1', '2', '3']) await session.send(message).result;
    expect(model.requests).toHaveLength(3);
  });

  const overflow = { error: new ModelError('context_overflow', 'Too long') };

  it('answers a provider’s overflow, keeping the new message word for word', async () => {
    const { session, model } = setup([
      'One.',
      overflow,
      { text: 'The summary.', usage: { outputTokens: 5 } },
      'Two.',
    ]);
    await session.send('1').result;
    expect(await session.send('2').result).toMatchObject({ text: 'Two.', usage: { outputTokens: 5 } });
    expect(model.requests[3].messages.map(({ content }) => textOf(content))).toEqual([
      expect.stringContaining('The summary.'),
      '2',
    ]);
  });

  it('fails clearly when the request cannot be made to fit, and the session stays usable', async () => {
    const { session, model } = setup((request) => {
      if (isSummary(request)) return 'The summary.';
      return JSON.stringify(request.messages).length > 5000 ? overflow : 'Done.';
    });
    expect((await session.send('x'.repeat(6000)).result).error.code).toBe('context_overflow');
    expect(model.requests.length).toBeLessThan(5);
    expect((await session.send('Something short').result).text).toBe('Done.');
  });

  it('can be asked for, through middleware, and survives a restore', async () => {
    const middleware = [{ compaction: ({ messages }) => `${messages.length} messages.` }];
    const { session } = setup(['One.'], { middleware });
    await session.send('1').result;
    await session.compact();

    const next = setup(['Two.']);
    await (await next.agent.restore(json(await session.snapshot()))).send('2').result;
    expect(textOf(next.model.requests[0].messages[0].content)).toContain('2 messages.');
  });

  it('that was asked for and fails keeps everything', async () => {
    const { session, model } = setup(['One.', {}, 'Two.']);
    await session.send('1').result;
    await expect(session.compact()).rejects.toThrow('empty');
    await session.send('2').result;
    expect(model.requests[2].messages).toHaveLength(3);
  });

  it(
    'gets 2,000 steps through an 8,000-token window with no request rejected',
    { timeout: 300_000 },
    async () => {
      const server = await modelServer(working(2000, 'The summary.', { reasoning: 'Hm.' }), {
        contextWindow: 8000,
      });
      onTestFinished(() => server.close());
      const model = anthropic('claude-sonnet-5-6', { baseURL: server.origin, contextWindow: 8000 });
      const outcome = await createAgent({ model, tools: { look }, maxIterations: 3000 }).session().send('Go')
        .result;
      expect([outcome.reason, server.rejections]).toEqual(['completed', []]);
    },
  );
});

describe('an oversize result', () => {
  const whole = `head ${'😀'.repeat(1000)} middle ${'😀'.repeat(1000)} tail`;
  const readingBack = (request) => {
    const id = /id "(\w+)"/.exec(lastText(request))?.[1];
    if (id) return calls(['read_result', { id, offset: 2000 }]);
    return request.messages.length === 1 ? calls('big') : 'Done.';
  };
  const saved = new Map();

  it.each([
    ['the journal', undefined],
    ['an offloader', { save: (id, text) => void saved.set(id, text), load: (id) => saved.get(id) }],
  ])('keeps its head and tail, and can be read back from %s', async (_name, offloader) => {
    const { session, model } = setup(readingBack, {
      tools: { big: spy({ readOnly: true }, () => whole) },
      maxResultTokens: 101,
      offloader,
    });
    await session.send('Go').result;

    const cut = lastText(model.requests[1]);
    expect([cut.isWellFormed(), cut]).toEqual([true, expect.stringMatching(/^head .*omitted.* tail$/s)]);
    expect(lastText(model.requests[2])).toContain('middle');
    expect(JSON.stringify(await session.snapshot()).includes(whole)).toBe(!offloader);
  });

  it.each([100, 101, 102, 103])('is never cut inside a character, at %d tokens', async (maxResultTokens) => {
    const tools = { big: spy({ readOnly: true }, () => '😀'.repeat(2000)) };
    const { session, model } = setup([calls('big'), 'Done.'], { tools, maxResultTokens });
    await session.send('Go').result;
    expect(lastText(model.requests[1]).isWellFormed()).toBe(true);
  });

  it('is cut when it comes from an external executor too', async () => {
    const { session, model } = setup([calls('far'), 'Done.'], {
      tools: { far: external() },
      maxResultTokens: 100,
    });
    const [{ id }] = (await session.send('Go').result).pending;
    await session.resume({ [id]: { type: 'result', output: whole } }).result;
    expect(lastText(model.requests[1]).length).toBeLessThan(400);
  });
});

describe('old images', () => {
  it('leave the request in batches', async () => {
    const shot = spy({ readOnly: true }, () => ({ type: 'image', mediaType: 'image/png', data: 'AAAA' }));
    const { session, model } = setup([...Array(25).fill(calls('shot')), 'Done.'], { tools: { shot } });
    await session.send('Go').result;

    const counts = model.requests.map(
      ({ messages }) => messages.filter(({ content }) => content[0].type === 'image').length,
    );
    expect(counts.slice(19, 23)).toEqual([19, 20, 11, 12]);
  });
});
