import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { build } from 'vite';
import { describe, expect, it, onTestFinished } from 'vitest';
import { modelServer } from '../../src/testing/server/model-server.ts';

const parameters = { type: 'object', properties: { path: { type: 'string' } } };
const question = { role: 'user', content: 'Read it' };
const calling = {
  reasoning: 'I should look',
  text: 'Looking, héllo 😀',
  calls: [{ name: 'read', input: { path: 'a b' } }],
};

async function start(script, options) {
  const server = await modelServer(script, options);
  onTestFinished(() => server.close());
  const openai = new OpenAI({ baseURL: server.url, apiKey: 'key', maxRetries: 0 });
  const anthropic = new Anthropic({ baseURL: server.origin, apiKey: 'key', maxRetries: 0 });
  return { server, openai, anthropic };
}

/** Each wire through its official SDK: how to ask, what came back, and how to answer a call. */
const wires = {
  chat: {
    ask: ({ openai }, messages, { tool = { name: 'read', parameters } } = {}) =>
      openai.chat.completions
        .stream({
          model: 'gpt',
          messages: [{ role: 'system', content: 'Be brief' }, ...messages],
          tools: [{ type: 'function', function: tool }],
          stream_options: { include_usage: true },
        })
        .finalChatCompletion(),
    text: (response) => response.choices[0].message.content,
    inputTokens: (response) => response.usage.prompt_tokens,
    replay: (response) => [response.choices[0].message],
    callId: (response) => response.choices[0].message.tool_calls[0].id,
    call: (id, name = 'read', written = '{}') => ({
      role: 'assistant',
      tool_calls: [{ id, type: 'function', function: { name, arguments: written } }],
    }),
    result: (id) => ({ role: 'tool', tool_call_id: id, content: 'contents' }),
    overflow: /maximum context length is 100 tokens/,
  },
  responses: {
    ask: async ({ openai }, input, { tool = { name: 'read', parameters } } = {}) => {
      const tools = [{ type: 'function', ...tool }];
      const stream = openai.responses.stream({ model: 'gpt', instructions: 'Be brief', input, tools });
      const response = await stream.finalResponse();
      if (response.status === 'in_progress') throw new Error('The stream ended early');
      return response;
    },
    text: (response) => response.output.find((item) => item.type === 'message').content[0].text,
    inputTokens: (response) => response.usage.input_tokens,
    replay: (response) => response.output,
    callId: (response) => response.output.at(-1).call_id,
    call: (id, name = 'read', written = '{}') => ({
      type: 'function_call',
      call_id: id,
      name,
      arguments: written,
    }),
    result: (id) => ({ type: 'function_call_output', call_id: id, output: 'contents' }),
    overflow: /exceeds the context window/,
  },
  anthropic: {
    ask: ({ anthropic }, messages, { tool = { name: 'read', parameters }, ...rest } = {}) =>
      anthropic.messages
        .stream({
          model: 'claude-sonnet-5-6',
          max_tokens: 100,
          system: 'Be brief',
          messages,
          tools: [{ name: tool.name, input_schema: tool.parameters }],
          ...rest,
        })
        .finalMessage(),
    text: (response) => response.content.find((block) => block.type === 'text').text,
    inputTokens: (response) => response.usage.input_tokens,
    replay: (response) => [{ role: 'assistant', content: response.content }],
    callId: (response) => response.content.at(-1).id,
    call: (id, name = 'read') => ({
      role: 'assistant',
      content: [{ type: 'tool_use', id, name, input: {} }],
    }),
    result: (id) => ({
      role: 'user',
      content: [{ type: 'tool_result', tool_use_id: id, content: 'contents' }],
    }),
    overflow: /prompt is too long: \d+ tokens > 100 maximum/,
  },
};

function refusal(pattern, status = 400) {
  return { status, message: expect.stringMatching(pattern) };
}

describe.each(Object.entries(wires))('on the %s wire', (name, wire) => {
  const { ask, call, result } = wire;

  it('plays a tool round and decodes it for the script', async () => {
    const kit = await start(({ messages }) => (messages.at(-1).role === 'tool' ? 'Done' : calling));
    const first = await ask(kit, [question]);
    const second = await ask(kit, [question, ...wire.replay(first), result(wire.callId(first))]);

    expect([wire.text(first), wire.text(second)]).toEqual([calling.text, 'Done']);
    expect(kit.server.rejections).toEqual([]);
    expect(kit.server.requests[1]).toMatchObject({
      wire: name,
      decoded: {
        instructions: 'Be brief',
        toolChoice: 'auto',
        tools: [{ name: 'read', parameters }],
        messages: [
          { role: 'user', content: [{ text: 'Read it' }] },
          {
            content: [
              { type: 'reasoning' },
              { text: calling.text },
              { name: 'read', input: { path: 'a b' } },
            ],
          },
          { role: 'tool', tool: 'read', content: [{ text: 'contents' }] },
        ],
      },
    });
  });

  it('counts tokens from the request unless the script gives them', async () => {
    const kit = await start(['a', 'b', { text: 'c', usage: { inputTokens: 7 } }]);
    const count = async (content) => wire.inputTokens(await ask(kit, [{ role: 'user', content }]));

    expect((await count('x'.repeat(4004))) - (await count('xxxx'))).toBe(1000);
    expect(await count('x')).toBe(7);
  });

  it.each([
    ['a call without a result', [question, call('a'), question], /without results/],
    ['a result without a call', [question, result('a')], /no open call/],
    ['two results for a call', [question, call('a'), result('a'), result('a')], /no open call/],
    ['a repeated call id', [question, call('a'), result('a'), call('a'), result('a')], /unique/],
    ['a malformed call id', [question, call('.'.repeat(65)), result('.'.repeat(65))], /call id/],
    ['a malformed name', [question, call('a', 'fs.read'), result('a')], /tool name/],
    ['an empty message', [question, { role: 'assistant', content: [] }, question], /empty content/],
    ['blank text', [{ role: 'user', content: ' ' }], /empty text/],
    ['a lone surrogate', [{ role: 'user', content: '😀'.slice(0, 1) }], /surrogate/],
    ['a trailing assistant message', [question, { role: 'assistant', content: 'Hi' }], /must not end/],
  ])('refuses %s', async (_, messages, reason) => {
    const kit = await start(['unused']);

    await expect(ask(kit, messages)).rejects.toMatchObject(refusal(reason));
    expect(kit.server.rejections).toEqual([expect.stringMatching(reason)]);
  });

  it('refuses a union at the root of a tool schema', async () => {
    const tool = { name: 'read', parameters: { type: 'object', anyOf: [parameters] } };
    await expect(ask(await start([]), [question], { tool })).rejects.toMatchObject(refusal(/anyOf/));
  });

  it('takes a paused response back as the last message', async () => {
    const kit = await start([{ text: 'Working', finish: 'pause' }, 'Done']);
    const paused = await ask(kit, [question]);
    expect(wire.text(await ask(kit, [question, ...wire.replay(paused)]))).toBe('Done');
  });

  it("reports an overflow in the provider's words", async () => {
    const kit = await start(['Fits'], { contextWindow: 100 });
    const long = { role: 'user', content: 'x'.repeat(400) };

    await expect(ask(kit, [long])).rejects.toMatchObject(refusal(wire.overflow));
    expect(wire.text(await ask(kit, [question]))).toBe('Fits');
  });

  it('checks the key', async () => {
    const wrong = ask(await start(['Hi'], { apiKey: 'other' }), [question]);
    await expect(wrong).rejects.toMatchObject(refusal(/API key/, 401));
    expect(wire.text(await ask(await start(['Hi'], { apiKey: 'key' }), [question]))).toBe('Hi');
  });

  it('sends a status with Retry-After', async () => {
    const kit = await start([], { faults: [{ type: 'status', status: 429, retryAfter: 3 }] });
    const error = await ask(kit, [question]).catch((thrown) => thrown);
    expect([error.status, error.headers.get('retry-after')]).toEqual([429, '3']);
  });

  it.each(['html', 'close', 'drop', 'error'])('keeps the turn that the fault "%s" spoiled', async (type) => {
    const kit = await start(['one two three four', 'Next'], { faults: [{ type }] });

    await expect(ask(kit, [question])).rejects.toBeDefined();
    expect(wire.text(await ask(kit, [question]))).toBe('one two three four');
    expect(wire.text(await ask(kit, [question]))).toBe('Next');
    expect(kit.server.rejections).toEqual([]);
  });

  it('splits a response into bytes', async () => {
    const kit = await start(['é😀'], { faults: () => ({ type: 'split' }) });
    expect(wire.text(await ask(kit, [question]))).toBe('é😀');
  });

  it("streams a turn's error", async () => {
    const kit = await start([{ text: 'Half', error: new Error('It broke') }]);
    await expect(ask(kit, [question])).rejects.toMatchObject({
      message: expect.stringContaining('It broke'),
    });
  });
});

it.each(['chat', 'responses'])('refuses arguments that are not JSON on the %s wire', async (name) => {
  const { ask, call, result } = wires[name];
  const asked = ask(await start([]), [question, call('a', 'read', '{"path'), result('a')]);
  await expect(asked).rejects.toMatchObject(refusal(/not valid JSON/));
});

describe('Responses reasoning', () => {
  it.each([
    [
      'without its encrypted content',
      ([head, ...rest]) => [{ ...head, encrypted_content: null }, ...rest],
      /not found/,
    ],
    ['that was altered', ([head, ...rest]) => [{ ...head, encrypted_content: 'x' }, ...rest], /verified/],
    ['that leads to nothing', ([head]) => [head], /following item/],
    ['that is missing before its output', ([, ...rest]) => rest, /required 'reasoning'/],
  ])('is refused %s', async (_, change, reason) => {
    const kit = await start([{ reasoning: 'Hmm', text: 'Hi' }]);
    const { output } = await wires.responses.ask(kit, [question]);
    const asked = wires.responses.ask(kit, [question, ...change(output), question]);
    await expect(asked).rejects.toMatchObject(refusal(reason));
  });
});

describe('Anthropic', () => {
  const { ask, text } = wires.anthropic;

  async function replayThinking({ change = {}, opening = question, ...options }) {
    const kit = await start([{ reasoning: 'Hmm', text: 'Hi' }, 'Accepted']);
    const [thinking, said] = (await ask(kit, [question])).content;
    const earlier = { role: 'assistant', content: [{ ...thinking, ...change }, said] };
    return text(await ask(kit, [opening, earlier, question], options));
  }

  it.each([
    ['unsigned', { change: { signature: '' } }, /signature/],
    ['altered', { change: { thinking: 'Other' } }, /signature/],
    ['under other instructions', { system: 'Be long' }, /different conversation/],
    ['under other tools', { tool: { name: 'other', parameters } }, /different conversation/],
    ['after an edited message', { opening: { role: 'user', content: 'Other' } }, /different conversation/],
  ])('refuses thinking that is %s', async (_, options, reason) => {
    await expect(replayThinking(options)).rejects.toMatchObject(refusal(reason));
  });

  it.each([
    [
      'a cache mark moved',
      { system: [{ type: 'text', text: 'Be brief', cache_control: { type: 'ephemeral' } }] },
    ],
    ['the model does not bind it', { system: 'Be long', model: 'claude-haiku-4-5' }],
    [
      'a mismatch may be dropped',
      { system: 'Be long', thinking: { block_binding: { prefix_mismatch_behavior: 'drop_block' } } },
    ],
  ])('accepts thinking when %s', async (_, options) => {
    expect(await replayThinking(options)).toBe('Accepted');
  });

  it('refuses text before a tool result', async () => {
    const { call, result } = wires.anthropic;
    const late = { role: 'user', content: [{ type: 'text', text: 'First' }, ...result('a').content] };
    await expect(ask(await start([]), [question, call('a'), late])).rejects.toMatchObject(
      refusal(/come first/),
    );
  });
});

it('sends only keep-alives during a stall, and still closes', async () => {
  const { server, openai } = await start(['one two'], { faults: [{ type: 'stall', after: 1 }] });
  const body = { model: 'gpt', messages: [question], stream: true };
  const response = await openai.chat.completions.create(body).asResponse();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();

  let seen = '';
  while (seen.split(': keep-alive').length < 3) seen += (await reader.read()).value;
  await server.close();
  expect(seen.match(/^data:/gm)).toHaveLength(1);
});

it('says when the script has run out', async () => {
  await expect(wires.chat.ask(await start([]), [question])).rejects.toMatchObject(refusal(/no turn/));
});

it('refuses a misspelt option', async () => {
  await expect(modelServer([], { fault: [] })).rejects.toMatchObject({ code: 'invalid_config' });
});

it('bundles for a browser without a Node module', async () => {
  const warnings = [];
  await build({
    configFile: false,
    logLevel: 'silent',
    build: {
      write: false,
      lib: { entry: 'src/testing/server/model-server.ts', formats: ['es'] },
      rolldownOptions: { onLog: (_level, log) => warnings.push(log.message) },
    },
  });
  expect(warnings.filter((message) => message.includes('node:'))).toEqual([]);
});
