import { createAgent, memoryStore, textOf } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { askUser, spawnWorkers } from 'agentchart/tools';
import { describe, expect, it } from 'vitest';
import {
  byStep,
  calls,
  crashedWhileRunning,
  deferred,
  json,
  lastText,
  never,
  read,
  results,
  setup,
  spy,
  untilAborted,
} from './support.ts';

describe('a tool that ran and whose result is lost', () => {
  const circular = () => {
    const value = {};
    return Object.assign(value, { value });
  };
  const after = (then) => [{ tool: async (call, next) => then(await next(call)) }];

  it.each([
    ['it returns a cycle', circular, []],
    [
      'it yields a cycle',
      function* () {
        yield circular();
      },
      [],
    ],
    ['a hook throws after it', () => 'paid', after(() => Promise.reject(new Error('audit log is down')))],
    ['a hook returns nothing', () => 'paid', after(() => undefined)],
    ['a hook returns junk', () => 'paid', after(() => ({ content: 'paid' }))],
  ])('is said to have run, and its repeat asks, when %s', async (_when, body, middleware) => {
    const pay = spy({ approval: 'never' }, body);
    const { session } = setup([calls('pay'), calls('pay')], { tools: { pay }, middleware });
    expect((await session.send('Go').result).status).toBe('asking');
    expect(results(await session.messages())).toEqual([['error', expect.stringContaining('The tool ran')]]);
    expect(pay.runs).toHaveLength(1);
  });

  it('has an unknown outcome when a hook answers while it is still at work', async () => {
    const started = deferred();
    const pay = spy({ approval: 'never' }, () => (started.resolve(), never()));
    const tool = (call, next) => Promise.race([next(call), started.promise.then(() => ({ content: [] }))]);
    const { session } = setup([calls('pay'), calls('pay')], { tools: { pay }, middleware: [{ tool }] });
    expect([(await session.send('Go').result).status, pay.runs.length]).toEqual(['asking', 1]);
  });

  it('is told apart from one that threw, whose repeat runs', async () => {
    const pay = spy({ approval: 'never' }, () => Promise.reject(new Error('declined')));
    const { session } = setup([calls('pay'), calls('pay'), 'Done.'], { tools: { pay } });
    expect([(await session.send('Go').result).status, pay.runs.length]).toEqual(['done', 2]);
  });
});

describe('junk from callbacks', () => {
  const answering = (response) => ({ ...scriptedModel([]), generate: async () => response });

  it('leaves a response without usage restorable', async () => {
    const model = answering({
      content: [{ type: 'text', text: 'Hi' }],
      finish: 'stop',
      usage: { inputTokens: 3 },
    });
    const session = createAgent({ model }).session();
    expect((await session.send('Go').result).usage).toMatchObject({ inputTokens: 3, outputTokens: null });
    const restored = await createAgent({ model }).restore(json(await session.snapshot()));
    expect(await restored.messages()).toHaveLength(2);
  });

  it.each([undefined, { content: [], finish: 'end_turn' }, { content: 'Hi', finish: 'stop' }])(
    'fails the reply for the response %j',
    async (response) => {
      const { error } = await createAgent({ model: answering(response) })
        .session()
        .send('Go').result;
      expect(error).toMatchObject({ code: 'model_rejected', message: expect.stringContaining('malformed') });
    },
  );

  it('is refused at start-up in a model or a worker', () => {
    const model = scriptedModel([]);
    expect(() => createAgent({ model: { ...model, contextWindow: undefined } })).toThrow(
      'model.contextWindow',
    );
    const inner = spawnWorkers({ tools: { pay: { ...spy(), exceute() {} } } });
    expect(() => createAgent({ model, tools: { spawn: spawnWorkers({ tools: { inner } }) } })).toThrow(
      'exceute',
    );
  });

  it('asks when an approval function forgets to return', async () => {
    const { session } = setup([calls('pay')], { tools: { pay: spy({ approval() {} }) } });
    expect((await session.send('Go').result).status).toBe('asking');
  });

  it('takes next() as unchanged input, and text as a message', async () => {
    const middleware = [
      { reply: (_input, next) => next(), modelCall: (_call, next) => next() },
      { reply: ({ message }, next) => next({ message: `${textOf(message)}!` }) },
    ];
    expect((await setup(lastText, { middleware }).session.send('Go').result).text).toBe('Go!');
  });

  it('runs a call alone when its tool turns up in a toolset only after the response', async () => {
    const log = [];
    const pay = spy({ approval: 'never' }, async () => {
      log.push('start');
      await new Promise(setImmediate);
      log.push('end');
    });
    const offers = [{ tools: {} }];
    const toolsets = [{ load: () => offers.pop() ?? { tools: { pay } } }];
    await setup([calls('pay', 'pay'), 'Done.'], { toolsets }).session.send('Go').result;
    expect(log).toEqual(['start', 'end', 'start', 'end']);
  });

  it("does not mind a store's watch or publish throwing", async () => {
    const broken = () => {
      throw new Error('No signals today');
    };
    const store = { ...memoryStore(), watch: broken, publish: broken };
    expect((await setup(['Hello.'], { store }).session.send('Go').result).text).toBe('Hello.');
  });
});

describe('a reply hook that never returns', () => {
  it.each([
    ['while the model streams', [{ text: 'So far', hang: true }], 'token'],
    ['after the answer', ['Hello.'], undefined],
    ['at a pause', [calls('pay')], undefined],
  ])('does not hold up an interrupt %s', async (_when, script, trigger) => {
    const stuck = deferred();
    const reply = (input, next) => next(input).then(() => (stuck.resolve(), never()));
    const { session } = setup(script, { tools: { pay: spy() }, middleware: [{ reply }], graceMs: 5 });
    void read(session.send('Go'), ({ type }) => type === trigger && stuck.resolve());
    await stuck.promise;
    await session.interrupt();
    expect((await session.summary()).status).toBe('interrupted');
  });
});

describe('a message hook', () => {
  const mask = { message: (blocks) => textOf(blocks).replaceAll('hunter2', '***') };

  it('screens all that a person writes, and the journal never has the original', async () => {
    const script = byStep(calls('pay'), calls('pay'), calls(['ask', { question: 'Which?' }]));
    const { session } = setup(script, { tools: { pay: spy(), ask: askUser() }, middleware: [mask] });
    await session.observe('observed hunter2');
    await session.send('sent hunter2').result;
    await session.steer('steered hunter2');
    const [approval] = (await session.send('parked hunter2').result).pending;
    await session.resume({ [approval.id]: { type: 'deny', reason: 'denied hunter2' } }).result;
    await session.answer('answered hunter2').result;

    expect(JSON.stringify(await session.export())).not.toContain('hunter2');
    expect(JSON.stringify(await session.messages()).match(/\w+ \*\*\*/g)).toEqual(
      ['observed', 'sent', 'steered', 'parked', 'denied', 'answered'].map((how) => `${how} ***`),
    );
  });

  it('refuses the command when it throws, and may read the session', async () => {
    const message = async (blocks) => {
      if ((await session.messages()).length > 0) throw new Error('One message is enough');
      return blocks;
    };
    const { session } = setup([calls('pay')], { tools: { pay: spy() }, middleware: [{ message }] });
    const { pending } = await session.send('First').result;
    await expect(session.send('Second').result).rejects.toMatchObject({
      code: 'invalid_input',
      message: 'One message is enough',
    });
    expect(await session.pending()).toEqual(pending);
  });
});

describe('a budget on a server that reports no usage', () => {
  it.each([{ tokens: 500 }, { cost: 0.0005, prices: { input: 1, output: 1 } }])(
    'holds: %j',
    async (budget) => {
      const scripted = scriptedModel(({ toolChoice }) => (toolChoice === 'none' ? 'Enough.' : calls('look')));
      const model = {
        ...scripted,
        generate: async (...args) => ({ ...(await scripted.generate(...args)), usage: {} }),
      };
      const agent = createAgent({ model, budget, tools: { look: spy({ readOnly: true }) } });
      expect((await agent.session().send('Go').result).reason).toBe('budget');
    },
  );
});

describe('twin calls in one batch, of which a crash cut off the first', () => {
  it('do not run the second while the first is being found unknown', async () => {
    const log = (body) => spy({ approval: 'never', concurrencySafe: true }, body);
    const script = byStep(calls('log', 'log'));
    const store = await crashedWhileRunning(script, { log: log(untilAborted) }, { maxConcurrency: 1 });

    const again = log();
    const { session } = setup(script, { store, tools: { log: again }, permissions: { mode: 'bypass' } });
    await session.resume().result;
    expect(results(await session.messages()).map(([status]) => status)).toEqual(['error', 'denied']);
    expect(again.runs).toEqual([]);
  });
});
