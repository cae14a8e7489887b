import { describe, expect, it } from 'vitest';
import { openai } from '../../src/models/openai.ts';
import {
  ask,
  assistant,
  call,
  HELLO,
  historyOf,
  offline,
  reasoning,
  resultOf,
  text,
  user,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const gpt = (events, options?) => offline(openai, 'gpt-6.2-sol', [events], options);
const added = (item, index?) => ({ type: 'response.output_item.added', output_index: index, item });
const done = (item, index?) => ({ type: 'response.output_item.done', output_index: index, item });
const completed = (response = {}) => ({ type: 'response.completed', response });

const summary = [{ type: 'summary_text', text: 'Hm.' }];
const thought = { type: 'reasoning', id: 'rs_1', summary, encrypted_content: 'sealed' };
const remark = {
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  status: 'completed',
  phase: 'commentary',
  content: [{ type: 'output_text', text: 'Looking.', annotations: [] }],
};
const lookup = {
  type: 'function_call',
  id: 'fc_1',
  call_id: 'c1',
  name: 'weather',
  namespace: 'n',
  arguments: '{}',
};

async function replayOf(events) {
  const { model, sent } = gpt([...events, completed()]);
  await ask(model, { messages: [user('Hi'), ...historyOf(model, await ask(model))] });
  return sent[1].body.input.slice(1, -1);
}

describe('reasoning', () => {
  it('is asked for in encrypted form, with nothing stored', async () => {
    const { model, sent } = gpt(HELLO.responses);
    await ask(model);
    expect(sent[0].body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'] });
  });

  it('is not asked of a model that has none', async () => {
    const { model, sent } = offline(openai, 'gpt-4.1', [HELLO.responses]);
    await ask(model);
    expect(sent[0].body).not.toHaveProperty('include');
  });

  it('goes back as it was finished, with the items that it led to', async () => {
    const early = added({ ...thought, encrypted_content: 'sea' }, 0);
    const items = await replayOf([early, done(thought, 0), done(remark, 1), done(lookup, 2)]);
    expect(items).toEqual([thought, remark, lookup]);
  });

  it.each([
    ['has no encrypted content', done({ ...thought, encrypted_content: null }, 0)],
    ['never finished', added(thought, 0)],
  ])('is left out with the ids that depend on it if it %s', async (_why, event) => {
    const items = await replayOf([event, done(remark, 1), done(lookup, 2)]);

    expect(items.map(({ type, id }) => [type, id])).toEqual([
      ['message', undefined],
      ['function_call', undefined],
    ]);
    expect(items[0].phase).toBe('commentary');
  });

  it('is left out when what it led to was interrupted, or is missing', async () => {
    const { model, sent } = gpt(HELLO.responses);
    const sealed = reasoning('Hm.', { id: 'rs_1', encrypted: 'sealed', summary });
    const messages = [
      user('Hi'),
      assistant(model, sealed, 'Ha'),
      user('No'),
      assistant(model, sealed),
      user('Go'),
    ];
    await ask(model, { messages });

    expect(sent[0].body.input.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'user']);
  });

  it('is never referred to by its id alone', async () => {
    const { model, sent } = gpt(HELLO.responses);
    const step = assistant(model, reasoning('Hm.', { id: 'rs_1' }), text('Ha', { id: 'msg_1' }));
    await ask(model, { messages: [user('Hi'), step, user('Go')] });

    expect(JSON.stringify(sent[0].body.input)).not.toMatch(/rs_1|msg_1/);
  });

  it('goes to no other model', async () => {
    const { model, sent } = gpt(HELLO.responses);
    const made = call('a', { meta: { id: 'fc_1' } });
    const other = assistant(
      { ...model, id: 'gpt-5.5' },
      reasoning('', { id: 'rs_1', encrypted: 'sealed' }),
      made,
    );
    await ask(model, { messages: [user('Hi'), other, resultOf(made)] });

    expect(JSON.stringify(sent[0].body.input)).not.toMatch(/sealed|rs_1|fc_1/);
  });

  it('streams the parts of its summary as paragraphs', async () => {
    const part = (index, delta) => [
      { type: 'response.reasoning_summary_part.added', output_index: 0, summary_index: index },
      { type: 'response.reasoning_summary_text.delta', output_index: 0, delta },
    ];
    const item = { ...thought, summary: [{ text: 'One' }, { text: 'Two' }] };
    const events = [added(thought, 0), ...part(0, 'One'), ...part(1, 'Two'), done(item, 0), completed()];
    const { content, streamed } = await ask(gpt(events).model);

    expect(streamed).toMatchObject({ reasoning: 'One\n\nTwo', reasoned: content });
  });
});

describe('a stream', () => {
  it('reports items that came with no deltas', async () => {
    const { streamed } = await ask(
      gpt([completed({ output: [remark, { type: 'web_search_call' }, lookup] })]).model,
    );
    expect(streamed).toMatchObject({ text: 'Looking.', calls: [{ name: 'weather', arguments: '{}' }] });
  });

  it('tells calls apart without indexes or item ids', async () => {
    const item = (id, written) => ({ type: 'function_call', call_id: id, name: id, arguments: written });
    const delta = (written) => ({ type: 'response.function_call_arguments.delta', delta: written });
    const [a, b] = ['{"a":1}', '{"b":2}'];
    const events = [
      added(item('a', '')),
      delta(a),
      added(item('b', '')),
      delta(b),
      done(item('a', a)),
      done(item('b', b)),
    ];
    const { content, streamed } = await ask(gpt([...events, completed()]).model);

    const expected = [
      { name: 'a', arguments: a },
      { name: 'b', arguments: b },
    ];
    expect(content).toMatchObject(expected);
    expect(streamed.calls).toEqual(expected);
  });

  it('counts cached tokens once', async () => {
    const details = { cached_tokens: 60, cache_write_tokens: 30 };
    const usage = { input_tokens: 100, output_tokens: 5, input_tokens_details: details };
    expect((await ask(gpt([done(remark, 0), completed({ usage })]).model)).usage).toEqual({
      inputTokens: 100,
      outputTokens: 5,
      cacheReadTokens: 60,
      cacheCreationTokens: 30,
    });
  });

  it('reads a refusal', async () => {
    const item = { type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] };
    const response = await ask(gpt([done(item, 0), completed()]).model);
    expect(response).toMatchObject({ finish: 'refusal', content: [text('No.')] });
  });

  it.each([
    ['max_output_tokens', 'length'],
    ['reasoning_deadline_exceeded', 'length'],
    ['content_filter', 'refusal'],
  ])('that is incomplete for %s ends as %s', async (reason, finish) => {
    const end = { type: 'response.incomplete', response: { incomplete_details: { reason } } };
    expect(await ask(gpt([HELLO.responses[0], end]).model)).toMatchObject({
      finish,
      content: [text('Hello')],
    });
  });

  it('that used every token is cut, whatever the server calls it', async () => {
    const { model } = gpt([done(remark, 0), completed({ usage: { output_tokens: 16 } })], { maxTokens: 16 });
    expect((await ask(model)).finish).toBe('length');
  });
});

it('sends its settings, and adds extra tools and text settings to its own', async () => {
  const body = { tools: [{ type: 'web_search' }], text: { verbosity: 'low' } };
  const { model, sent } = gpt(HELLO.responses, { effort: 'high', summary: 'auto', maxTokens: 99, body });
  await ask(model, {
    instructions: 'Be brief.',
    output: { type: 'object', properties: {} },
    cacheKey: 'session',
  });

  expect(sent[0].body).toMatchObject({
    instructions: 'Be brief.',
    reasoning: { effort: 'high', summary: 'auto' },
    max_output_tokens: 99,
    prompt_cache_key: expect.any(String),
    tools: [{ type: 'web_search' }],
    text: { verbosity: 'low', format: { type: 'json_schema', strict: true } },
  });
});
