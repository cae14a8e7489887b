import { createAgent, tool } from 'agentchart';
import { checkInvariants, scriptedModel, simulate } from 'agentchart/testing';
import { describe, expect, it } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { z } from 'zod';
import { calls, read, results, setup, spy } from './support.ts';

const withSchema = (inputSchema) =>
  createAgent({ model: scriptedModel([]), tools: { pay: tool({ description: 'Pays', inputSchema }) } });

describe('a schema', () => {
  it.each([
    ['zod fields without z.object', { cents: z.int() }],
    ['zod fields, one of them named type', { type: z.string() }],
    ['zod fields inside a JSON Schema', { type: 'object', properties: { cents: z.int() } }],
    ['JSON Schema fields without their wrapper', { cents: { type: 'integer' } }],
  ])('is refused if it would check nothing: %s', (_what, schema) => {
    expect(() => withSchema(schema)).toThrow(/tools\.pay\.inputSchema: expected a schema, such as z\.object/);
    expect(() => createAgent({ model: scriptedModel([]), output: schema })).toThrow(
      /output: expected a schema/,
    );
  });

  it.each([{}, { type: 'object' }, { properties: { type: { type: 'string' } } }])('may be %j', (schema) => {
    expect(withSchema(schema).name).toBe('agent');
  });
});

describe('a mistake in a call', () => {
  it.each([
    ['drian', ({ agent }) => agent.close({ drian: true })],
    ['status', ({ agent }) => agent.sessions({ status: 'pending' })],
    ['limit', ({ agent }) => agent.sessions({ limit: -1 })],
    ['from', ({ session }) => session.fork({ from: 'msg' })],
    ['since', ({ session }) => session.history({ since: 3 })],
    ['after', async ({ session }) => session.events({ after: '3' })[Symbol.asyncIterator]()],
    ['idempotencyKey', ({ session }) => session.submit({ type: 'compact' }, { idempotencyKey: 'k' }).result],
    ['expected text', ({ session }) => session.send({ role: 'user', content: 'Hi' }).result],
  ])('is refused with a word on %s', async (word, call) => {
    await expect(call(setup([]))).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(word),
    });
  });

  it('refuses a second reader of a run, and leaves the first all of the events', async () => {
    const run = setup(['One two three']).session.send('Go');
    const [first, second] = await Promise.allSettled([read(run), read(run)]);
    expect(first.value.of('token').map(({ content }) => content)).toEqual(['One ', 'two ', 'three']);
    expect(second.reason.message).toContain('session.events()');
  });

  it('fails a task whose input has an unknown key', async () => {
    const actor = createActor(setup([]).agent.task, { input: { prompt: 'Hi' } }).start();
    expect((await toPromise(actor)).error).toEqual({
      code: 'invalid_input',
      message: expect.stringContaining('not "prompt"'),
    });
  });
});

describe('a hook that forgets to return', () => {
  const forgetful = (input, next) => next(input).then(() => {});

  it('is named when it is around a model call', async () => {
    const { session } = setup(['Hi'], { middleware: [{ modelCall: forgetful }] });
    expect((await session.send('Go').result).error.message).toBe('A modelCall hook returned nothing');
  });

  it('is named when it is around a decision, and the call does not run', async () => {
    const look = spy({ readOnly: true });
    const { session } = setup([calls('look'), 'Hi'], {
      tools: { look },
      middleware: [{ permission: forgetful }],
    });
    await session.send('Go').result;
    expect(results(await session.messages())[0][1]).toContain('A permission hook returned nothing');
    expect(look.runs).toEqual([]);
  });
});

describe('the test kit', () => {
  const calling = (name) => ({ script: [calls(name)], workerScript: [], actions: [], delays: [0] });

  it('names a misspelt key in a turn', async () => {
    const { session } = setup([{ toolCalls: [{ name: 'pay' }] }]);
    expect((await session.send('Go').result).error.message).toContain('toolCalls');
  });

  it('refuses a scenario for a tool that the agent lacks', async () => {
    await expect(simulate({ tools: { pay: spy() } }, calling('pya'))).rejects.toThrow('"pya"');
  });

  it('lets a permission hook allow a call', async () => {
    const middleware = [{ permission: () => ({ behavior: 'allow' }) }];
    const trace = await simulate({ tools: { pay: spy() }, middleware }, calling('pay'));
    checkInvariants(trace);
    expect([trace.executions.length, trace.answers.length]).toEqual([1, 0]);
  });
});
