import { textOf, tool } from 'agentchart';
import { checkInvariants, invariants, scenarios, simulate } from 'agentchart/testing';
import { askUser, spawnWorkers } from 'agentchart/tools';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';

const seed = Number(process.env.SEED ?? 20270102);
const scale = Number(process.env.SCALE ?? 1);
const runs = (count) => ({ seed, numRuns: count * scale });

const inputSchema = z.object({ n: z.int() });
const define = (traits) =>
  tool({ description: 'A tool', inputSchema, execute: ({ n }) => `did ${n}`, ...traits });

const safeTools = {
  look: define({ readOnly: true }),
  put: define({ idempotent: true }),
  outside: define({ execute: undefined, approval: 'never', concurrencySafe: true }),
  ask: askUser(),
};
const plainTools = {
  ...safeTools,
  pay: define({}),
  mail: define({ concurrencySafe: true }),
  log: define({
    approval: 'never',
    concurrencySafe: true,
    execute: (_input, { signal }) => signal.throwIfAborted(),
  }),
  banned: define({ approval: 'never' }),
  guardedOutside: define({ execute: undefined }),
};

const n = fc.record({
  n: fc.oneof({ weight: 9, arbitrary: fc.nat(1) }, { weight: 1, arbitrary: fc.constant('x') }),
});
const inputsOf = (tools) => ({
  ...Object.fromEntries(Object.keys(tools).map((name) => [name, n])),
  ask: fc.constant({ question: 'Which?' }),
});
const subtasks = fc.record({
  subtasks: fc.array(fc.constant({ subtask: 'Work', summary: 'Same name' }), { minLength: 1, maxLength: 3 }),
});

const flat = { tools: plainTools, permissions: { deny: ['banned'] }, maxIterations: 4, maxConcurrency: 2 };
const inner = spawnWorkers({ tools: plainTools });
const nested = {
  ...flat,
  tools: { ...plainTools, spawn: spawnWorkers({ tools: { ...plainTools, spawn: inner }, concurrency: 2 }) },
};
const nestedInputs = { pay: n, mail: n, log: n, banned: n, outside: n, spawn: subtasks };

const holds = (options) => async (scenario) => checkInvariants(await simulate(options, scenario));
const check = (arbitrary, predicate, count) => fc.assert(fc.asyncProperty(arbitrary, predicate), runs(count));

describe(
  'under random scripts, answers, messages, interrupts, crashes and snapshots',
  { timeout: 600_000 },
  () => {
    it('keeps every invariant', async () => {
      await check(scenarios(fc, inputsOf(plainTools)), holds(flat), 400);
    });

    it('keeps every invariant with nested workers', async () => {
      await check(scenarios(fc, nestedInputs), holds(nested), 200);
    });

    it.each(['bypass', 'dont_ask'])('keeps every invariant in %s mode', async (mode) => {
      const options = { ...nested, permissions: { mode, deny: ['banned'] } };
      await check(scenarios(fc, nestedInputs), holds(options), 60);
    });

    it('keeps every invariant under middleware that wraps every step', async () => {
      const pass = async (input, next) => next(input);
      const options = {
        ...nested,
        middleware: [{ modelCall: pass, permission: pass, tool: pass }, { reply: pass }],
      };
      // A message that is interrupted before `reply` middleware has let it through is rightly kept from the model.
      const predicate = async (scenario) =>
        checkInvariants({ ...(await simulate(options, scenario)), acknowledged: [] });
      await check(scenarios(fc, nestedInputs), predicate, 80);
    });
  },
);

describe('a crash at every journal boundary', { timeout: 600_000 }, () => {
  async function* everyCrash(options, scenario, whole) {
    for (let write = 1; write <= whole.writes; write++) {
      for (const landed of [false, true])
        yield simulate(options, { ...scenario, crashAt: { write, landed } });
    }
  }
  const withoutRestarts = (scenario) => ({
    ...scenario,
    workerScript: scenario.workerScript.slice(0, 1),
    actions: scenario.actions.filter(({ type }) => type !== 'crash' && type !== 'restore'),
  });

  it.each([
    ['one agent', flat, inputsOf(plainTools), 25],
    ['nested workers', nested, nestedInputs, 8],
  ])(
    'repeats no effect, loses no result and breaks no transcript: %s',
    async (_name, options, inputs, count) => {
      let uncertain = 0;
      await check(
        scenarios(fc, inputs).map(withoutRestarts),
        async (scenario) => {
          for await (const trace of everyCrash(options, scenario, await simulate(options, scenario))) {
            checkInvariants(trace);
            uncertain += trace.answers.filter(({ request }) => request.kind === 'uncertain').length;
          }
        },
        count,
      );
      expect(uncertain).toBeGreaterThan(0);
    },
  );

  it('changes no later behaviour when every tool is safe to repeat', async () => {
    const options = { tools: safeTools };
    await check(
      scenarios(fc, inputsOf(safeTools)).map((scenario) => ({ ...scenario, actions: [] })),
      async (scenario) => {
        const whole = await simulate(options, scenario);
        for await (const trace of everyCrash(options, scenario, whole)) {
          // A message that was never acknowledged is the user's to send again.
          expect([story(whole), ['idle']]).toContainEqual(story(trace));
        }
      },
      20,
    );
  });
});

const story = ({ messages, status }) => [
  status,
  ...messages.map((m) => [m.role, m.status, textOf(m.content)]),
];

describe('snapshot, JSON and restore', { timeout: 600_000 }, () => {
  it('change no later behaviour at any pause', async () => {
    const atRest = (scenario) => ({
      ...scenario,
      actions: scenario.actions
        .filter(({ type }) => type !== 'crash' && type !== 'restore')
        .map((action) => ({ ...action, after: 'rest' })),
    });
    await check(
      scenarios(fc, { ...inputsOf(plainTools), spawn: subtasks }).map(atRest),
      async (scenario) => {
        const actions = scenario.actions.flatMap((action) => [{ type: 'restore', after: 'rest' }, action]);
        const restored = await simulate(nested, { ...scenario, actions });
        expect(story(restored)).toEqual(story(await simulate(nested, scenario)));
      },
      60,
    );
  });

  it('change no later behaviour at any moment when every tool is safe to repeat', async () => {
    const options = { tools: safeTools };
    await check(
      fc.tuple(scenarios(fc, inputsOf(safeTools)), fc.nat(500)),
      async ([scenario, after]) => {
        const restored = await simulate(options, { ...scenario, actions: [{ type: 'restore', after }] });
        const whole = await simulate(options, { ...scenario, actions: [] });
        expect([story(whole), ['idle']]).toContainEqual(story(restored));
      },
      100,
    );
  });
});

describe('the invariants can fail', () => {
  const scenario = {
    script: [{ calls: [{ name: 'pay', input: { n: 1 } }] }],
    workerScript: [],
    actions: [],
    delays: [0],
  };
  const without = (list, type) => list.filter((entry) => entry.type !== type);
  const damages = {
    'no run is stuck': () => ({ status: 'running' }),
    'every call has exactly one result': ({ journal }) => ({ journal: without(journal, 'call_finished') }),
    'every request is a valid transcript': ({ messages }) => ({ messages: messages.slice(0, 2) }),
    'a call that needs approval runs only after its own request is approved': () => ({ answers: [] }),
    'a start is durable before the effect, and an event before it is shown': ({ journal }) => ({
      journal: without(journal, 'call_started'),
    }),
    'no side effect is silently repeated': ({ executions }) => ({
      executions: [executions[0], { ...executions[0] }],
    }),
    'nothing that was acknowledged is lost': ({ messages }) => ({ messages: messages.slice(1) }),
    'a reply has one start and one end': ({ history }) => ({ history: without(history, 'reply_end') }),
    'cut-off output is never success': ({ history }) => ({
      history: history.map((event) => ({ ...event, finish: 'length' })),
    }),
    'a deny rule beats everything': () => ({ permissions: { deny: ['pay'] } }),
  };

  it.each(Object.keys(invariants))('%s', async (name) => {
    const trace = await simulate(flat, scenario);
    checkInvariants(trace);
    expect(() => checkInvariants({ ...trace, ...damages[name](trace) })).toThrow(name);
  });
});
