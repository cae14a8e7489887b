import { createAgent, memoryStore, ModelError, textOf } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { spawnWorkers } from 'agentchart/tools';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { approve, calls, json, lastText, read, setup, spy, untilAborted } from './support.ts';

const spawn = (...tasks) =>
  calls(['spawn', { subtasks: tasks.map((subtask) => ({ subtask, summary: `On ${subtask}` })) }]);
const usage = { inputTokens: 10, outputTokens: 1 };

/** Each conversation plays the turn that its first message names, then repeats the result that it got. */
const byTask = (turns) => (request) => {
  const turn =
    request.messages.length > 1
      ? lastText(request)
      : (turns[textOf(request.messages[0].content)] ?? lastText(request));
  return { usage, ...(typeof turn === 'string' ? { text: turn } : turn) };
};

describe('workers', () => {
  it('run with fresh contexts, report by index and in order, and add to the usage', async () => {
    const look = spy({ readOnly: true }, () => new Promise((resolve) => setTimeout(resolve, 10, 'seen')));
    const script = byTask({ Go: spawn('slow', 'quick'), slow: calls('look') });
    const { session, model } = setup(script, { tools: { spawn: spawnWorkers({ tools: { look } }) } });
    const { of, outcome } = await read(session.send('Go'));

    expect(of('tool_call')).toMatchObject([{ workerSummaries: ['On slow', 'On quick'] }]);
    expect(of('subagent_event').map(({ eventType, workerIdx }) => [eventType, workerIdx])).toEqual([
      ['worker_tool_call', 0],
      ['worker_tool_result', 0],
    ]);
    expect(of('worker_done').map(({ workerIdx }) => workerIdx)).toEqual([1, 0]);
    expect(outcome.text).toBe('## Worker 1\nseen\n\n## Worker 2\nquick');
    expect(outcome.usage.inputTokens).toBe(50);
    expect(model.requests[1]).toMatchObject({ messages: [{ role: 'user' }], tools: [{ name: 'look' }] });
    expect(
      of('token')
        .map(({ content }) => content)
        .join(''),
    ).toBe(outcome.text);
  });

  it('that throw or time out leave the others intact', async () => {
    const script = byTask({
      Go: spawn('bad', 'stuck', 'good'),
      bad: { error: new ModelError('model_rejected', 'boom') },
      stuck: { hang: true },
    });
    const { of, outcome } = await read(
      setup(script, { tools: { spawn: spawnWorkers({ timeoutMs: 300 }) } }).session.send('Go'),
    );

    expect(outcome.text).toMatch(/1\nFailed: boom.*2\nFailed: The worker timed out.*3\ngood/s);
    expect(of('worker_done').filter(({ success }) => success)).toMatchObject([{ workerIdx: 2 }]);
  });

  it('are bounded in number at once', async () => {
    let running = 0;
    let most = 0;
    const look = spy({ readOnly: true }, async () => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, 2));
      running--;
    });
    const script = byTask({ Go: spawn(...Array(9).fill('job')), job: calls('look') });
    await setup(script, { tools: { spawn: spawnWorkers({ tools: { look }, concurrency: 2 }) } }).session.send(
      'Go',
    ).result;
    expect([most, look.runs.length]).toEqual([2, 9]);
  });

  it('are bounded in depth', async () => {
    const tools = {};
    tools.spawn = spawnWorkers({ tools });
    const outcome = await setup(byTask({ Go: spawn('Go') }), { tools }).session.send('Go').result;
    expect(outcome.text).toContain('at most 5 deep');
  });

  it('ask from depth 3 under equal names, across a restart, and finished ones do not run again', async () => {
    const pay = spy();
    const look = spy({ readOnly: true });
    const level = (depth) =>
      spawnWorkers({ name: 'same', tools: { pay, look, ...(depth > 1 && { spawn: level(depth - 1) }) } });
    const script = byTask({
      Go: spawn('a'),
      a: spawn('free', 'b'),
      b: spawn('pay', 'pay'),
      free: calls('look'),
      pay: calls('pay'),
    });
    const fresh = () => setup(script, { tools: { spawn: level(3) } });

    let { session } = fresh();
    const { pending } = await session.send('Go').result;
    expect(pending.map(({ path }) => path.map(({ workerIdx }) => workerIdx))).toEqual([
      [0, 1, 0],
      [0, 1, 1],
    ]);

    let outcome;
    for (const request of pending.toReversed()) {
      session = await fresh().agent.restore(json(await session.snapshot()));
      outcome = await session.resume(approve(request)).result;
    }
    expect([outcome.status, pay.runs.length, look.runs.length]).toEqual(['done', 2, 1]);
    expect(Object.keys((await session.snapshot()).threads)).toEqual(['root']);
  });

  it('are all reached by an interrupt, those not yet started too', async () => {
    const slow = spy({ approval: 'never' }, untilAborted);
    const inner = spawnWorkers({ tools: { slow }, concurrency: 1 });
    const script = byTask({ Go: spawn('done', 'deep'), deep: spawn('slow', 'slow'), slow: calls('slow') });
    const { session } = setup(script, { tools: { spawn: spawnWorkers({ tools: { spawn: inner } }) } });
    const run = session.send('Go');
    await vi.waitUntil(() => slow.runs.length);
    await session.interrupt();

    const { of, outcome } = await read(run);
    expect([outcome.status, slow.runs.length, slow.runs[0].context.signal.aborted]).toEqual([
      'interrupted',
      1,
      true,
    ]);
    expect(of('worker_done').map(({ success }) => success)).toEqual([true, false, false, false]);
    expect(of('tool_result')[0].content).toMatch(/Worker 1\ndone.*Worker 2\nInterrupted/s);
  });

  it('get the grace of an interrupt, so that a tool which stops in time is not left in doubt', async () => {
    const onAbort = (_input, { signal }) =>
      new Promise((resolve) => signal.addEventListener('abort', () => resolve('rolled back')));
    const slow = spy({ approval: 'never' }, onAbort);
    const script = byTask({ Go: spawn('slow'), slow: calls('slow') });
    const { session } = setup(script, { tools: { spawn: spawnWorkers({ tools: { slow } }) } });
    const run = session.send('Go');
    await vi.waitUntil(() => slow.runs.length);
    await session.interrupt();

    expect((await read(run)).of('subagent_event').at(-1)).toMatchObject({
      eventType: 'worker_tool_result',
      success: true,
    });
    expect((await session.snapshot()).unknown).toEqual([]);
  });

  it.each([{ deny: ['pay'] }, { mode: 'explore' }])('are held to the session’s %j', async (permissions) => {
    const pay = spy();
    const tools = {
      spawn: spawnWorkers({ tools: { pay }, permissions: { mode: 'bypass', allow: ['pay'] } }),
    };
    const outcome = await setup(byTask({ Go: spawn('pay'), pay: calls('pay') }), {
      tools,
      permissions,
    }).session.send('Go').result;
    expect([outcome.text, pay.runs]).toEqual([expect.stringContaining('Denied'), []]);
  });

  it('that were running at a crash recover one by one', async () => {
    const store = memoryStore();
    const pay = spy({ approval: 'never' }, untilAborted);
    const fresh = () =>
      setup(byTask({ Go: spawn('pay', 'fine'), pay: calls('pay') }), {
        store,
        tools: { spawn: spawnWorkers({ tools: { pay } }) },
      });
    const { session, agent } = fresh();
    session.send('Go');
    await vi.waitUntil(() => pay.runs.length);
    await agent.close();

    expect((await fresh().session.resume().result).pending).toMatchObject([
      { kind: 'uncertain', path: [{ workerIdx: 0 }] },
    ]);
    expect(pay.runs).toHaveLength(1);
  });
});

describe('a specialist', () => {
  it('runs on its own model and instructions, and gives its structured output', async () => {
    const model = scriptedModel(['{"score": 7}'], { nativeOutput: true });
    const judge = createAgent({
      name: 'judge',
      model,
      instructions: 'Judge.',
      output: z.object({ score: z.int() }),
    });
    const script = byTask({ Go: calls(['judge', { task: 'This poem' }]) });
    const outcome = await setup(script, {
      tools: { judge: judge.asTool({ description: 'Judges' }) },
    }).session.send('Go').result;

    expect(outcome.text).toBe('{"score":7}');
    expect([model.requests[0].instructions, lastText(model.requests[0])]).toEqual(['Judge.', 'This poem']);
  });
});

describe('narration', () => {
  const narrated = (text) => ({ name: 'look', input: { n: 1, summary: 'A look', communication: text } });

  it('is emitted for each call while its arguments stream, and never reaches the tool', async () => {
    const look = spy({ readOnly: true, narrated: true, inputSchema: z.strictObject({ n: z.int() }) });
    const { session, model } = setup(
      [{ calls: [narrated('Checking "this" file'), narrated('And\nthat 😀')] }, 'Done.'],
      { tools: { look } },
    );
    const { of, events } = await read(session.send('Go'));

    const notes = of('tool_call').map(({ toolCallId }) =>
      of('tool_communication').filter((note) => note.toolCallId === toolCallId),
    );
    expect(notes.map((each) => each.at(-1).content)).toEqual(['Checking "this" file', 'And\nthat 😀']);
    expect(notes[0].length).toBeGreaterThan(1);
    expect(events.indexOf(notes[1].at(-1))).toBeLessThan(events.indexOf(of('model_call_end')[0]));
    expect(of('tool_call')[0]).toMatchObject({ summary: 'A look', input: { n: 1 } });
    expect(look.runs.map(({ input }) => input)).toEqual([{ n: 1 }, { n: 1 }]);
    expect(Object.keys(model.requests[0].tools[0].parameters.properties)).toEqual([
      'summary',
      'communication',
      'n',
    ]);
  });

  it('emits text linear in the length of a long note, and ignores nested look-alikes', async () => {
    const note = 'word '.repeat(40_000);
    const input = { inner: { communication: 'no' }, list: ['communication', 'no'], communication: note };
    const tools = { look: spy({ readOnly: true, narrated: true }) };
    const { of } = await read(setup([calls(['look', input]), 'Done.'], { tools }).session.send('Go'));

    const contents = of('tool_communication').map(({ content }) => content);
    expect([contents[0], contents.at(-1)]).toEqual(['word ', note]);
    expect(contents.join('').length).toBeLessThan(note.length * 12);
  });
});
