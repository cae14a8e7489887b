import { spawnWorkers } from 'agentchart/tools';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { approve, byStep, calls, json, lastText, setup, spy } from './support.ts';

const output = z.object({ total: z.int(), unit: z.string().default('cents') });
const answer = (input) => calls(['final_answer', input]);
const native = { modelOptions: { nativeOutput: true } };

describe('structured output', () => {
  it('through a tool is sent back when invalid, and has its defaults filled', async () => {
    const { session, model } = setup([answer({ total: 'x' }), 'Five.', answer({ total: 5 })], { output });
    expect(await session.send('Go').result).toMatchObject({
      reason: 'completed',
      output: { total: 5, unit: 'cents' },
    });
    expect(lastText(model.requests[1])).toContain('total: ');
    expect(lastText(model.requests[2])).toContain('call final_answer');
  });

  it('is native where the model has that', async () => {
    const { session, model } = setup(['{"total": "x"}', '{"total": 5}'], { output, ...native });
    expect((await session.send('Go').result).output).toEqual({ total: 5, unit: 'cents' });
    expect(model.requests[0]).toMatchObject({ tools: [], output: { type: 'object' } });
    expect(lastText(model.requests[1])).toContain('total: ');
  });

  it('may be any JSON value', async () => {
    const { session } = setup([answer({ value: false })], { output: z.boolean() });
    expect(await session.send('Go').result).toMatchObject({ reason: 'completed', output: false });
  });

  it.each([
    [answer({}), {}],
    ['Not JSON', native],
  ])('fails clearly after a bounded number of tries: %#', async (turn, options) => {
    const { session, model } = setup(() => turn, { output, ...options });
    expect(await session.send('Go').result).toMatchObject({
      status: 'failed',
      error: { code: 'invalid_output' },
    });
    expect(model.requests).toHaveLength(4);
  });

  it('is forced for five rounds at the limit, and then there is none', async () => {
    const tools = { look: spy({ readOnly: true }) };
    const { session, model } = setup([calls('look'), ...Array(5).fill(answer({}))], {
      output,
      tools,
      maxIterations: 1,
    });
    const outcome = await session.send('Go').result;

    expect([outcome.reason, outcome.output]).toEqual(['max_iterations', undefined]);
    expect(model.requests.slice(1).map(({ toolChoice }) => toolChoice)).toEqual(
      Array(5).fill({ name: 'final_answer' }),
    );
  });

  it('is never taken from text that was cut off', async () => {
    const outcome = await setup([{ text: '{"total": 5}', finish: 'length' }], {
      output,
      ...native,
    }).session.send('Go').result;
    expect([outcome.reason, outcome.output]).toEqual(['length', undefined]);
  });

  it('survives a pause and a restore', async () => {
    const fresh = () => setup(byStep(calls('pay'), answer({ total: 5 })), { output, tools: { pay: spy() } });
    const { session } = fresh();
    const { pending } = await session.send('Go').result;
    const restored = await fresh().agent.restore(json(await session.snapshot()));
    expect((await restored.resume(approve(...pending)).result).output.total).toBe(5);
  });
});

describe('a budget', () => {
  const usage = { inputTokens: 100, outputTokens: 10, cacheReadTokens: 50 };
  const tireless = ({ toolChoice }) => (toolChoice === 'none' ? 'So far.' : { ...calls('look'), usage });
  const tools = { look: spy({ readOnly: true }) };

  it.each([
    [{ tokens: 300 }, 4],
    // A step costs (50 × 2000 + 50 × 200 + 10 × 9000) / 1,000,000 = 0.2.
    [{ cost: 0.39, prices: { scripted: { input: 2000, cacheRead: 200, output: 9000 } } }, 3],
  ])('of %j ends in a wrap-up', async (budget, requests) => {
    const { session, model } = setup(tireless, { tools, budget });
    expect(await session.send('Go').result).toMatchObject({ reason: 'budget', text: 'So far.' });
    expect(model.requests).toHaveLength(requests);
  });

  it('of time counts running and not waiting', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    try {
      const pay = spy({}, () => void vi.setSystemTime(Date.now() + 600));
      const { session } = setup(({ toolChoice }) => (toolChoice === 'none' ? 'So far.' : calls('pay')), {
        tools: { pay },
        budget: { timeMs: 1000 },
      });
      let outcome = await session.send('Go').result;
      while (outcome.status === 'asking') {
        vi.setSystemTime(Date.now() + 86_400_000);
        outcome = await session.resume(approve(...outcome.pending)).result;
      }
      expect([outcome.reason, pay.runs.length]).toEqual(['budget', 2]);
    } finally {
      vi.useRealTimers();
    }
  });

  it('is shared with workers', async () => {
    const usage = { inputTokens: 1, outputTokens: 0 };
    const spawn = { ...calls(['spawn', { subtasks: [{ subtask: 'Work', summary: '' }] }]), usage };
    const script = (request) => (lastText(request) === 'Go' ? spawn : tireless(request));
    const { session } = setup(script, { tools: { spawn: spawnWorkers({ tools }) }, budget: { tokens: 300 } });
    expect(await session.send('Go').result).toMatchObject({ reason: 'budget', usage: { inputTokens: 301 } });
  });
});
