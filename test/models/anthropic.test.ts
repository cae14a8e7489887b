import { describe, expect, it } from 'vitest';
import { anthropic } from '../../src/models/anthropic.ts';
import {
  ask,
  assistant,
  call,
  failureOf,
  HELLO,
  historyOf,
  offline,
  reasoning,
  resultOf,
  user,
  WEATHER,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const claude = (events, options?) => offline(anthropic, 'claude-sonnet-5-6', [events], options);

/** A whole response, from each block's start and deltas. */
function streamOf(reason, ...blocks) {
  return [
    { type: 'message_start', message: { usage: { input_tokens: 5, cache_read_input_tokens: 90 } } },
    ...blocks.flatMap(([start, ...deltas], index) => [
      { type: 'content_block_start', index, content_block: start },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    {
      type: 'message_delta',
      delta: { stop_reason: reason },
      usage: { input_tokens: null, output_tokens: 7 },
    },
    { type: 'message_stop' },
  ];
}

const thinking = { type: 'thinking', thinking: '', signature: '' };
const redacted = { type: 'redacted_thinking', data: 'sealed' };
const use = { type: 'tool_use', id: 'toolu_1', name: 'weather', input: {} };

describe('thinking', () => {
  it('goes back exactly and in order, even when it is empty or redacted', async () => {
    const blocks = [
      [thinking, { signature: 'one' }],
      [redacted],
      [thinking, { thinking: 'Hm.' }, { signature: 'two' }],
    ];
    const { model, sent } = claude(streamOf('tool_use', ...blocks, [use]));
    const response = await ask(model);
    await ask(model, { messages: [user('Hi'), ...historyOf(model, response)] });

    expect(response.streamed.reasoned).toEqual(response.content.slice(0, 3));
    expect(sent[1].body.messages[1].content).toEqual([
      { ...thinking, signature: 'one' },
      redacted,
      { type: 'thinking', thinking: 'Hm.', signature: 'two' },
      use,
    ]);
  });

  it('is neither kept nor replayed without its signature', async () => {
    const { model, sent } = claude(streamOf('tool_use', [thinking, { thinking: 'Hm.' }], [use]));
    const response = await ask(model);
    await ask(model, { messages: [user('Hi'), ...historyOf(model, response)] });

    expect(response.streamed).toMatchObject({ reasoning: 'Hm.', reasoned: [] });
    expect(sent[1].body.messages[1].content).toEqual([use]);
  });

  it.each([
    ['claude-sonnet-5-6', false],
    ['claude-fable-5-1', false],
    ['us.anthropic.claude-opus-5-5-v1:0', false],
    ['a-deployment', false],
    ['claude-fable-5', true],
    ['claude-haiku-4-5-20251001', true],
    ['claude-sonnet-4-20250514', true],
  ])('of %s outlives a change of prefix: %s', async (id, outlives) => {
    const { model, sent } = offline(anthropic, id, [HELLO.anthropic]);
    const messages = [
      user('Hi'),
      assistant(model, reasoning('Hm.', { signature: 'signed' }), 'Yes'),
      user('So?'),
    ];
    await ask(model, { messages });
    await ask(model, { messages, prefix: 'compacted' });

    expect(sent.map(({ body }) => JSON.stringify(body).includes('signed'))).toEqual([true, outlives]);
  });
});

describe('a response', () => {
  it('counts cached tokens as input, and says so at the start', async () => {
    const { usage, streamed } = await ask(claude(streamOf('end_turn')).model);

    expect(usage).toEqual({
      inputTokens: 95,
      outputTokens: 7,
      cacheReadTokens: 90,
      cacheCreationTokens: null,
    });
    expect(streamed.inputTokens).toBe(95);
  });

  it('that paused goes back unchanged, and its server tools are not run', async () => {
    const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: {} };
    const { model, sent } = claude(streamOf('pause_turn', [search, { partial_json: '{"query":"rain"}' }]));
    const response = await ask(model);
    await ask(model, { messages: [user('Hi'), ...historyOf(model, response)] });

    expect(response).toMatchObject({ finish: 'pause', streamed: { calls: [] } });
    expect(sent[1].body.messages.slice(1)).toEqual([
      { role: 'assistant', content: [{ ...search, input: { query: 'rain' } }] },
    ]);
  });

  it.each(['max_tokens', 'model_context_window_exceeded'])('is cut by %s', async (reason) => {
    const response = await ask(claude(streamOf(reason, [use, { partial_json: '{"ci' }])).model);
    expect(response).toMatchObject({ finish: 'length', content: [{ arguments: '{"ci' }] });
  });

  it.each([
    ['broke its schema', streamOf('schema_enforcement_failed', [use])],
    ['has no stop reason', streamOf(null, [use])],
    ['starts twice', [...streamOf('tool_use', [use]).slice(0, 3), ...streamOf('tool_use', [use])]],
  ])('that %s is discarded with its calls', async (_why, events) => {
    expect(await failureOf(claude(events).model)).toMatchObject({ code: 'stream_failed', retryable: true });
  });
});

describe('a request', () => {
  const [a, b] = [call('a'), call('b')];
  const messages = [
    user('1'),
    assistant(undefined, '2'),
    user('3'),
    assistant(undefined, a, b),
    resultOf(a),
    resultOf(b, ['No'], 'denied'),
    user('4'),
  ];

  it('puts results first in the next turn, and marks failures', async () => {
    const { model, sent } = claude(HELLO.anthropic);
    await ask(model, { messages });

    const { content } = sent[0].body.messages.at(-1);
    expect(content.map((block) => [block.type, block.is_error])).toEqual([
      ['tool_result', undefined],
      ['tool_result', true],
      ['text', undefined],
    ]);
  });

  it('caches the instructions and the last two steps', async () => {
    const { model, sent } = claude(HELLO.anthropic, { cacheTtl: '1h' });
    await ask(model, { instructions: '0', messages });

    const { system, messages: turns } = sent[0].body;
    const marked = [...system, ...turns.flatMap(({ content }) => content)].filter(
      (block) => block.cache_control,
    );
    expect(marked).toEqual(
      ['0', '3', '4'].map((text) => ({
        type: 'text',
        text,
        cache_control: { type: 'ephemeral', ttl: '1h' },
      })),
    );
  });

  it('holds only what was asked for when caching is off', async () => {
    const { model, sent } = claude(HELLO.anthropic, { cache: false });
    await ask(model, { toolChoice: 'none' });

    expect(sent[0].body).toEqual({
      model: 'claude-sonnet-5-6',
      max_tokens: 32_000,
      stream: true,
      messages: [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }],
    });
  });

  it.each([
    ['claude-haiku-4-5', {}, 'required', { type: 'any' }],
    ['claude-haiku-4-5', {}, { name: 'weather' }, { type: 'tool', name: 'weather' }],
    ['claude-haiku-4-5', { thinking: { type: 'enabled', budget_tokens: 2048 } }, 'required', undefined],
    ['claude-sonnet-5-6', {}, { name: 'weather' }, undefined],
    ['claude-sonnet-5-6', {}, 'none', { type: 'none' }],
  ])('to %s with %j sends the choice %j as %j', async (id, options, toolChoice, expected) => {
    const { model, sent } = offline(anthropic, id, [HELLO.anthropic], options);
    await ask(model, { tools: [WEATHER], toolChoice });

    expect(sent[0].body.tool_choice).toEqual(expected);
    expect(sent[0].body.tools).toHaveLength(1);
  });

  it('leaves room to answer beyond a thinking budget', async () => {
    const budget = { type: 'enabled', budget_tokens: 40_000 };
    const { model, sent } = claude(HELLO.anthropic, { thinking: budget, effort: 'low' });
    await ask(model);

    expect(sent[0].body).toMatchObject({
      thinking: budget,
      max_tokens: 48_192,
      output_config: { effort: 'low' },
    });
  });
});
