import { memoryStore, textOf } from 'agentchart';
import { describe, expect, it } from 'vitest';
import { approve, byStep, calls, lastText, never, read, results, setup, spy } from './support.ts';

const text = (value) => [{ type: 'text', text: value }];
const done = (value) => ({ status: 'done', text: value, reason: 'completed' });

describe('middleware', () => {
  it('nests with the first outermost, around every step', async () => {
    const log = [];
    const around = (name) => async (input, next) => {
      log.push(`+${name}`);
      const result = await next(input);
      log.push(`-${name}`);
      return result;
    };
    const middleware = [
      { reply: around('outer'), instructions: (prompt) => `${prompt} A` },
      {
        reply: around('inner'),
        modelCall: around('model'),
        permission: around('may'),
        tool: around('tool'),
        instructions: (prompt) => `${prompt} B`,
      },
    ];
    const { session, model } = setup([calls('look'), 'Done.'], {
      instructions: 'Be',
      middleware,
      tools: { look: spy({ readOnly: true }) },
    });
    await session.send('Go').result;

    expect(log.join(' ')).toBe(
      '+outer +inner +model -model +may -may +tool -tool +model -model -inner -outer',
    );
    expect(model.requests[0].instructions).toBe('Be A B');
  });

  it('can add hints without changing the prompt', async () => {
    const { session, model } = setup(['Done.'], {
      middleware: [{ hint: ({ iteration }) => `Step ${iteration}` }],
    });
    await session.send('Go').result;
    expect(model.requests[0].messages.at(-1)).toMatchObject({ hint: true, content: text('Step 0') });
  });
});

describe('a reply hook', () => {
  const withHook = (script, reply, options = {}) => setup(script, { middleware: [{ reply }], ...options });

  it('rewrites the message and the answer', async () => {
    const { session, model } = withHook(['Secret.'], async (_input, next) => ({
      ...(await next({ message: text('Clean') })),
      text: 'Masked.',
    }));
    expect((await read(session.send('Dirty'))).of('response')[0].content).toBe('Masked.');
    expect(lastText(model.requests[0])).toBe('Clean');
  });

  it('answers by itself, and the model never sees that message', async () => {
    const reply = (input, next) => (textOf(input.message) === 'Bad' ? done('No.') : next(input));
    const { session, model } = withHook(['Yes.'], reply);
    expect((await session.send('Bad').result).text).toBe('No.');
    await session.send('Good').result;
    expect(model.requests.map(({ messages }) => messages.length)).toEqual([1]);
  });

  it('sees the message again after a crash that came before it had decided', async () => {
    const store = memoryStore();
    const first = withHook([], never, { store });
    await first.session.send('Bad').accepted;
    await first.agent.close();
    const { session } = withHook([], ({ message }) => done(`Blocked ${textOf(message)}`), { store });
    expect((await session.resume().result).text).toBe('Blocked Bad');
  });

  it('gets further rounds, but not past the limit', async () => {
    const reply = async (input, next) => {
      let outcome = await next(input);
      while (outcome.reason === 'completed') outcome = await next({ message: text('Again') });
      return outcome;
    };
    const { session, model } = withHook(() => 'Try.', reply, { maxIterations: 3 });
    const { outcome, of } = await read(session.send('Go'));
    expect([outcome.reason, model.requests.length, of('reply_end').length]).toEqual(['max_iterations', 4, 1]);
  });

  it('cannot swallow a pause, or pass off a cut answer as whole', async () => {
    const reply = async (input, next) => (await next(input), done('Fine.'));
    const { session } = withHook(byStep(calls('pay'), { text: 'Cu', finish: 'length' }), reply, {
      tools: { pay: spy() },
    });
    const { pending } = await session.send('Go').result;
    expect((await session.resume(approve(...pending)).result).reason).toBe('length');
  });

  it('that throws fails the reply', async () => {
    const { session } = withHook([], () => Promise.reject(new Error('boom')));
    expect((await session.send('Go').result).error.message).toBe('boom');
  });
});

describe('a model hook', () => {
  it('can hold back the stream and rewrite the response', async () => {
    const modelCall = async (call, next) => ({
      ...(await next({ ...call, silent: true })),
      content: text('Masked.'),
    });
    const { of } = await read(setup(['The secret.'], { middleware: [{ modelCall }] }).session.send('Go'));
    expect(of('token').map(({ content }) => content)).toEqual(['Masked.']);
  });

  it('cannot send an invalid transcript', async () => {
    const modelCall = (call, next) =>
      next({ ...call, request: { ...call.request, messages: call.request.messages.slice(0, 2) } });
    const { session, model } = setup([calls('look')], {
      middleware: [{ modelCall }],
      tools: { look: spy({ readOnly: true }) },
    });
    expect((await session.send('Go').result).error.message).toContain('has no result');
    expect(model.requests).toHaveLength(1);
  });
});

describe('permission and tool hooks', () => {
  async function after(middleware, options = {}) {
    const pay = spy({ approval: 'never' }, ({ n }) => `paid ${n}`);
    const { session } = setup([calls(['pay', { n: 1 }]), 'Done.'], {
      tools: { pay },
      middleware: [middleware],
      ...options,
    });
    await session.send('Go').result;
    return [pay.runs.length, ...results(await session.messages())[0]];
  }

  it('can deny a call that a person has approved', async () => {
    let closed = false;
    const pay = spy();
    const permission = (call, next) => (closed ? { behavior: 'deny', reason: 'Closed.' } : next(call));
    const { session } = setup([calls('pay'), 'Done.'], { tools: { pay }, middleware: [{ permission }] });
    const { pending } = await session.send('Go').result;
    closed = true;
    await session.resume(approve(...pending)).result;
    expect([pay.runs, results(await session.messages())]).toEqual([
      [],
      [['denied', expect.stringContaining('Closed.')]],
    ]);
  });

  it('cannot lift a deny rule', async () => {
    const lifted = await after(
      { permission: () => ({ behavior: 'allow' }) },
      { permissions: { deny: ['pay'] } },
    );
    expect(lifted.slice(0, 2)).toEqual([0, 'denied']);
  });

  it('can change the input, which is validated again', async () => {
    const changing = (n) => ({ tool: (call, next) => next({ ...call, input: { n } }) });
    expect(await after(changing(2))).toEqual([1, 'success', 'paid 2']);
    expect(await after(changing('x'))).toEqual([0, 'error', expect.stringContaining('invalid')]);
  });

  it('can answer in the tool’s place, and cannot run it twice', async () => {
    expect(await after({ tool: () => ({ content: text('cached') }) })).toEqual([0, 'success', 'cached']);
    const twice = await after({ tool: async (call, next) => (await next(call), next(call)) });
    expect(twice).toEqual([1, 'error', expect.stringContaining('only once')]);
  });
});
