import { textOf, tool, toolResult } from 'agentchart';
import { describe, expect, it } from 'vitest';
import { calls, lastText, never, results, setup, spy, untilAborted } from './support.ts';

const readOnly = { readOnly: true };

describe('batches', () => {
  it('run safe neighbours together and others alone, with results in call order', async () => {
    const log = [];
    const traced = (traits) =>
      spy(traits, async ({ n }) => {
        log.push(`+${n}`);
        await new Promise((resolve) => setTimeout(resolve, n === 1 ? 30 : 0));
        log.push(`-${n}`);
        return `r${n}`;
      });
    const tools = { safe: traced(readOnly), alone: traced({ approval: 'never' }) };
    const script = [
      calls(['safe', { n: 1 }], ['safe', { n: 2 }], ['alone', { n: 3 }], ['safe', { n: 4 }]),
      'Done.',
    ];
    const { session, model } = setup(script, { tools });
    await session.send('Go').result;

    expect(log).toEqual(['+1', '+2', '-2', '-1', '+3', '-3', '+4', '-4']);
    expect(results(model.requests[1].messages).map(([, text]) => text)).toEqual(['r1', 'r2', 'r3', 'r4']);
  });

  it('are bounded', async () => {
    let running = 0;
    let most = 0;
    const look = spy(readOnly, async () => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, 1));
      running--;
    });
    await setup([calls(...Array(12).fill('look')), 'Done.'], {
      tools: { look },
      maxConcurrency: 3,
    }).session.send('Go').result;
    expect([most, look.runs.length]).toEqual([3, 12]);
  });
});

describe('a result that the model can act on', () => {
  async function resultOf(definition, call = { name: 'it' }, turn = {}) {
    const { session, model } = setup([{ calls: [call], ...turn }, 'Done.'], {
      tools: { it: definition },
      graceMs: 5,
    });
    await session.send('Go').result;
    const { status, content } = model.requests[1].messages.at(-1);
    return { status, content, text: textOf(content) };
  }
  const returning = (execute) => spy({ readOnly: true, execute });
  const image = { type: 'image', mediaType: 'image/png', data: 'AAAA' };

  it.each([
    ['text', () => 'plain', 'plain'],
    ['data', () => ({ a: [1n], type: 'text' }), '{"a":["1"],"type":"text"}'],
    ['nothing', () => {}, '(no output)'],
    ['blank text', () => ' ', '(no output)'],
    [
      'a sync generator',
      function* () {
        yield 'a';
        yield 'b';
      },
      'ab',
    ],
    [
      'an async generator of data',
      async function* () {
        yield { a: 1 };
        yield { a: 2 };
      },
      '{"a":1}\n{"a":2}',
    ],
    [
      'a generator that returns',
      async function* () {
        yield 'working';
        return 'final';
      },
      'final',
    ],
  ])('comes from %s', async (_name, execute, text) => {
    expect(await resultOf(returning(execute))).toMatchObject({ status: 'success', text });
  });

  it('holds images', async () => {
    expect((await resultOf(returning(() => [{ type: 'text', text: 'See' }, image]))).content[1]).toEqual(
      image,
    );
  });

  it.each([
    [
      'an unknown tool',
      spy(readOnly),
      { name: 'constructor' },
      'no tool named "constructor". The tools are: it',
    ],
    ['bad input', spy(readOnly), { name: 'it', input: { n: 'x' } }, 'Invalid input. n: '],
    [
      'arguments that are no object',
      spy(readOnly),
      { name: 'it', arguments: '[1]' },
      'must be a JSON object',
    ],
    [
      'arguments nested too deeply',
      spy(readOnly),
      { name: 'it', arguments: `${'{"a":'.repeat(9000)}1${'}'.repeat(9000)}` },
      'nest',
    ],
    [
      'a throw',
      returning(() => {
        throw new Error('boom');
      }),
      undefined,
      'Error: boom',
    ],
    ['an error result', returning(() => toolResult('no', { isError: true })), undefined, 'no'],
    [
      'circular data',
      returning(() => {
        const a = {};
        return Object.assign(a, { a });
      }),
      undefined,
      'circular',
    ],
    [
      'a failing approval function',
      spy({
        approval: () => {
          throw new Error('boom');
        },
      }),
      undefined,
      'did not run: boom',
    ],
    [
      'a timeout that is heeded',
      spy({ readOnly: true, timeoutMs: 5 }, untilAborted),
      undefined,
      'Timed out after 5 ms',
    ],
    [
      'a timeout that is ignored',
      spy({ approval: 'never', timeoutMs: 5 }, never),
      undefined,
      'may or may not have taken effect',
    ],
  ])('comes from %s', async (_name, definition, call, text) => {
    expect(await resultOf(definition, call)).toMatchObject({
      status: 'error',
      text: expect.stringContaining(text),
    });
  });

  it('comes from validating against a raw JSON Schema', async () => {
    const inputSchema = Object.freeze({
      type: 'object',
      properties: { n: { type: 'integer' } },
      required: ['n'],
    });
    const raw = tool({ description: 'Raw', inputSchema, readOnly: true, execute: ({ n }) => n });
    expect((await resultOf(raw, { name: 'it', input: { n: 2 } })).text).toBe('2');
    expect((await resultOf(raw, { name: 'it', input: { n: 'x' } })).text).toMatch(/Invalid input.*integer/);
  });

  it('comes from validating against any Standard Schema', async () => {
    const validate = async (value) =>
      value.n > 0 ? { value: { n: -value.n } } : { issues: [{ message: 'low', path: [{ key: 'n' }] }] };
    const custom = spy(
      { readOnly: true, inputSchema: { '~standard': { version: 1, vendor: 'x', validate } } },
      ({ n }) => n,
    );
    expect((await resultOf(custom, { name: 'it', input: { n: 2 } })).text).toBe('-2');
    expect((await resultOf(custom, { name: 'it', input: { n: 0 } })).text).toBe('Invalid input. n: low');
  });

  it('reads blank arguments as an empty object, unless the response was cut there', async () => {
    expect((await resultOf(spy(readOnly), { name: 'it', arguments: '' })).status).toBe('success');
    expect(
      (await resultOf(spy(readOnly), { name: 'it', arguments: '' }, { finish: 'length' })).text,
    ).toContain('cut off');
  });
});

describe('cut-off arguments', () => {
  it('never run, replay as valid JSON, and end the reply when they keep coming', async () => {
    const write = spy({ approval: 'never' });
    const { session, model } = setup(
      () => ({ calls: [{ name: 'write', arguments: '{"n": 1' }], finish: 'length' }),
      { tools: { write } },
    );

    expect(await session.send('Go').result).toMatchObject({ status: 'done', reason: 'length' });
    expect(write.runs).toEqual([]);
    expect(model.requests).toHaveLength(3);
    expect(model.requests[1].messages[1].content[0].input).toEqual({});
    expect(lastText(model.requests[1])).toContain('Send less');
  });

  it('end the reply also under a normal finish reason', async () => {
    const { session, model } = setup(() => ({ calls: [{ name: 'write', arguments: '{"n": 1' }] }), {
      tools: { write: spy() },
    });
    expect(await session.send('Go').result).toMatchObject({ reason: 'length' });
    expect(model.requests).toHaveLength(3);
  });
});

describe('a provider that reuses call ids', () => {
  it('has every call run, under ids that are unique', async () => {
    const look = spy(readOnly);
    const same = { name: 'look', id: 'call_0' };
    const { session } = setup([{ calls: [same, same] }, { calls: [same] }, 'Done.'], { tools: { look } });
    await session.send('Go').result;

    const answers = (await session.messages()).filter(({ role }) => role === 'tool');
    expect(look.runs).toHaveLength(3);
    expect(new Set(answers.map(({ toolCallId }) => toolCallId)).size).toBe(3);
    expect(answers.map(({ providerId }) => providerId)).toEqual(['call_0', undefined, undefined]);
  });
});
