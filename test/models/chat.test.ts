import { describe, expect, it } from 'vitest';
import { deepseek, gemini, moonshot, openaiCompatible } from '../../src/models/openai.ts';
import {
  ask,
  assistant,
  call,
  chunk,
  failureOf,
  HELLO,
  historyOf,
  offline,
  PIXEL,
  reasoning,
  resultOf,
  user,
  WEATHER,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const chat = (events, options?) => offline(openaiCompatible, 'some-model', [events], options);
const piece = (index, id, name, written) => ({ index, id, function: { name, arguments: written } });
const calling = (pieces, reason = 'tool_calls') => [
  ...pieces.map((fragment) => chunk({ tool_calls: [fragment] })),
  chunk({}, reason),
];
const none = undefined;

describe('tool call fragments', () => {
  const both = ['f {"a":1}', 'f {"b":2}'];

  it.each([
    [
      'interleaved by index',
      [
        piece(0, 'x', 'f', '{"a"'),
        piece(1, 'y', 'f', '{"b"'),
        piece(0, none, none, ':1}'),
        piece(1, none, none, ':2}'),
      ],
      both,
    ],
    [
      'with no index',
      [piece(none, 'x', 'f', '{"a"'), piece(none, none, none, ':1}'), piece(none, 'y', 'f', '{"b":2}')],
      both,
    ],
    [
      'with index 0 for every call',
      [piece(0, 'x', 'f', '{"a":1}'), piece(0, 'y', 'f', '{"b"'), piece(0, none, none, ':2}')],
      both,
    ],
    [
      'with index 0, interleaved by id',
      [
        piece(0, 'x', 'f', ''),
        piece(0, 'y', 'f', ''),
        piece(0, 'x', none, '{"a":1}'),
        piece(0, 'y', none, '{"b":2}'),
      ],
      both,
    ],
    [
      'with no index, interleaved by id',
      [piece(none, 'x', 'f', '{"a"'), piece(none, 'y', 'g', '{"b":2}'), piece(none, 'x', none, ':1}')],
      ['f {"a":1}', 'g {"b":2}'],
    ],
    [
      'with neither index nor id',
      [piece(none, none, 'f', '{"a":1}'), piece(none, none, 'f', ''), piece(none, none, none, '{"b":2}')],
      both,
    ],
    [
      'with one id for two indexes',
      [piece(0, 'x', 'f', '{"a"'), piece(1, 'x', 'f', '{"b":2}'), piece(0, 'x', none, ':1}')],
      both,
    ],
    ['with one id and one index', [piece(0, 'x', 'f', '{"a":1}'), piece(0, 'x', 'f', '{"b":2}')], both],
    [
      'with blank ids and names later',
      [piece(0, 'x', 'f', '{"a"'), piece(0, '', '', ':1}'), piece(0, '', '', '')],
      ['f {"a":1}'],
    ],
    [
      'with the name on every piece',
      [
        piece(0, 'x', 'f', '{"a":'),
        piece(0, 'x', 'f', '{}'),
        piece(0, 'x', 'f', '}'),
        piece(0, 'x', 'f', ''),
      ],
      ['f {"a":{}}'],
    ],
    ['with a new id on every piece', [piece(0, 'x', 'f', '{"a"'), piece(0, 'y', none, ':1}')], ['f {"a":1}']],
    [
      'with a new index on every piece',
      [piece(0, 'x', 'f', '{"a"'), piece(1, none, none, ':1}')],
      ['f {"a":1}'],
    ],
    ['with the name last', [piece(0, 'x', none, '{"a":1}'), piece(0, none, 'f', '')], ['f {"a":1}']],
    [
      'sent again whole at the end',
      [piece(0, 'x', 'f', '{"a"'), piece(0, none, none, ':1}'), piece(0, 'x', 'f', '{"a":1}')],
      ['f {"a":1}'],
    ],
    ['with arguments as an object', [piece(0, 'x', 'f', { a: 1 })], ['f {"a":1}']],
    [
      'with no arguments',
      [piece(0, 'x', 'f', ''), piece(0, 'y', 'f', none), piece(0, none, 'g', '')],
      ['f ', 'f ', 'g '],
    ],
  ])('are assembled %s', async (_how, pieces, expected) => {
    const { content, streamed } = await ask(chat(calling(pieces)).model);
    const describeAll = (calls) => calls.map((made) => `${made.name} ${made.arguments}`);

    expect(describeAll(content)).toEqual(expected);
    expect(describeAll(streamed.calls)).toEqual(expected);
  });

  it('take a blank id or name for none', async () => {
    const pieces = [piece(0, '', ' ', '{"a"'), piece(0, 'x', 'f', ':1}'), piece(0, ' ', ' ', '')];
    const { content } = await ask(chat(calling(pieces)).model);
    expect(content).toEqual([{ type: 'tool_call', providerId: 'x', name: 'f', arguments: '{"a":1}' }]);
  });

  it('are kept when the server says that it stopped normally', async () => {
    const { content } = await ask(chat(calling([piece(0, 'x', 'f', '{}')], 'stop')).model);
    expect(content).toEqual([{ type: 'tool_call', providerId: 'x', name: 'f', arguments: '{}' }]);
  });

  it('are handed over unrepaired when the limit cuts them', async () => {
    const response = await ask(chat(calling([piece(0, 'x', 'f', '{"a":"ha')], 'length')).model);
    expect(response).toMatchObject({ finish: 'length', content: [{ arguments: '{"a":"ha' }] });
  });

  it('are dropped from a filtered response', async () => {
    const response = await ask(chat(calling([piece(0, 'x', 'f', '{}')], 'content_filter')).model);
    expect(response).toMatchObject({ finish: 'refusal', content: [] });
  });
});

describe('the end of a response', () => {
  it('needs a finish reason, whatever a proxy appends', async () => {
    const error = await failureOf(chat([chunk({ content: 'Half' }), '[DONE]']).model);
    expect(error).toMatchObject({ code: 'stream_failed', retryable: true });
  });

  it.each(['error', 'insufficient_system_resource', 'MALFORMED_FUNCTION_CALL'])(
    'fails on %s',
    async (reason) => {
      const error = await failureOf(chat([chunk({ content: 'Half' }, reason)]).model);
      expect(error).toMatchObject({ code: 'stream_failed', message: expect.stringContaining(reason) });
    },
  );

  it('stays cut when a later chunk says stop', async () => {
    const response = await ask(chat([chunk({ content: 'Half' }, 'length'), chunk({}, 'stop')]).model);
    expect(response.finish).toBe('length');
  });

  it('counts reasoning that is only in the total, and cache writes', async () => {
    const details = { cached_tokens: 60, cache_creation_input_tokens: 30 };
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 5,
      total_tokens: 125,
      prompt_tokens_details: details,
    };
    const response = await ask(chat([chunk({}, 'stop'), { choices: [], usage }]).model);

    expect(response.usage).toEqual({
      inputTokens: 100,
      outputTokens: 25,
      cacheReadTokens: 60,
      cacheCreationTokens: 30,
    });
  });
});

describe('provider data', () => {
  async function secondStep({ model, sent }) {
    await ask(model, { messages: [user('Hi'), ...historyOf(model, await ask(model))] });
    return sent[1].body.messages[1];
  }
  const thinkingIn = (field) => [chunk({ [field]: 'Hm.' }), ...calling([piece(0, 'x', 'f', '{}')])];

  it.each(['reasoning', 'reasoning_content'])('goes back in the field it came in: %s', async (field) => {
    const message = await secondStep(chat(thinkingIn(field)));
    expect(message).toEqual({
      role: 'assistant',
      content: null,
      [field]: 'Hm.',
      tool_calls: expect.any(Array),
    });
  });

  it('can be withheld from an endpoint', async () => {
    const message = await secondStep(
      chat(thinkingIn('reasoning'), { dialect: { replayReasoning: 'never' } }),
    );
    expect(JSON.stringify(message)).not.toContain('Hm.');
  });

  it.each([deepseek, moonshot])(
    'is on every turn where that is required, and empty if foreign',
    async (create) => {
      const { model, sent } = offline(create, 'model', [HELLO.chat]);
      const foreign = assistant({ provider: 'other', id: 'model' }, reasoning('Theirs'), call('a'));
      const own = assistant(model, reasoning('Mine'), 'Done');
      await ask(model, { messages: [user('Hi'), foreign, resultOf(call('a')), own, user('More')] });

      const turns = sent[0].body.messages.filter(({ role }) => role === 'assistant');
      expect(turns.map((turn) => turn.reasoning_content)).toEqual(['', 'Mine']);
    },
  );

  it("returns Gemini's signature on its call", async () => {
    const extra = { google: { thought_signature: 'signed' } };
    const events = calling([{ ...piece(0, 'x', 'f', '{}'), extra_content: extra }, piece(1, 'y', 'f', '{}')]);
    const message = await secondStep(offline(gemini, 'gemini-3', [events]));

    expect(message.tool_calls.map((made) => made.extra_content)).toEqual([extra, undefined]);
  });

  it("gives Gemini a stand-in for another model's signature", async () => {
    const { model, sent } = offline(gemini, 'gemini-3', [HELLO.chat]);
    const made = call('a', { meta: { extraContent: { google: { thought_signature: 'theirs' } } } });
    await ask(model, {
      messages: [user('Hi'), assistant({ ...model, id: 'gemini-2' }, made), resultOf(made)],
    });

    const { google } = sent[0].body.messages[1].tool_calls[0].extra_content;
    expect(google.thought_signature).toBe('skip_thought_signature_validator');
  });

  it("joins OpenRouter's signed details", async () => {
    const detail = (fields) =>
      chunk({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });
    const events = [
      detail({ text: 'H' }),
      detail({ text: 'm.' }),
      detail({ signature: 's' }),
      ...thinkingIn('reasoning'),
    ];

    expect((await secondStep(chat(events))).reasoning_details).toEqual([
      { type: 'reasoning.text', index: 0, text: 'Hm.', signature: 's' },
    ]);
  });
});

describe('a request', () => {
  it("shows a tool's images after the last result of the step", async () => {
    const { model, sent } = chat(HELLO.chat);
    const [a, b] = [call('a'), call('b')];
    await ask(model, { messages: [user('Hi'), assistant(model, a, b), resultOf(a, [PIXEL]), resultOf(b)] });

    const { messages } = sent[0].body;
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'tool', 'user']);
    expect(messages[4].content[1].image_url.url).toBe(`data:image/png;base64,${PIXEL.data}`);
  });

  it('gives a Mistral model short ids and alternating turns', async () => {
    const { model, sent } = offline(openaiCompatible, 'mistral-large', [HELLO.chat]);
    const [a, b] = [call('call_1', { providerId: 'toolu_01' }), call('call_2', { providerId: 'gSIMJiOkT' })];
    await ask(model, {
      messages: [user('Hi'), assistant(model, a, b), resultOf(a), resultOf(b), user('And'), user('so')],
    });

    const { messages } = sent[0].body;
    const ids = messages[1].tool_calls.map(({ id }) => id);
    expect(ids).toEqual([expect.stringMatching(/^[a-z\d]{9}$/), 'gSIMJiOkT']);
    expect([messages[2].tool_call_id, messages[3].tool_call_id]).toEqual(ids);
    expect(messages.map(({ role }) => role[0]).join('')).toBe('uattauau');
  });

  it("keeps the ids that Kimi's template depends on", async () => {
    const { model, sent } = offline(moonshot, 'kimi-k2.6', [HELLO.chat]);
    const made = call('a', { providerId: 'functions.weather:0' });
    await ask(model, { messages: [user('Hi'), assistant(model, made), resultOf(made)] });

    expect(sent[0].body.messages[2].tool_call_id).toBe('functions.weather:0');
  });

  it('holds only what was asked for', async () => {
    const { model, sent } = chat(HELLO.chat);
    await ask(model, { toolChoice: 'none', cacheKey: 'session' });

    expect(sent[0].body).toEqual({
      model: 'some-model',
      messages: [{ role: 'user', content: 'Hi' }],
      stream: true,
      stream_options: { include_usage: true },
    });
  });

  it('carries the settings, the choice and the extra fields', async () => {
    const options = { preset: 'openai', temperature: 0, maxTokens: 9, effort: 'low', body: { seed: 1 } };
    const { model, sent } = chat(HELLO.chat, options);
    await ask(model, { tools: [WEATHER], toolChoice: { name: 'weather' }, cacheKey: 'session' });

    expect(sent[0].body).toMatchObject({
      temperature: 0,
      max_completion_tokens: 9,
      reasoning_effort: 'low',
      seed: 1,
      prompt_cache_key: expect.not.stringContaining('session'),
      tools: [{ type: 'function', function: WEATHER }],
      tool_choice: { type: 'function', function: { name: 'weather' } },
    });
  });
});
