import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  ask,
  assistant,
  call,
  failureOf,
  HELLO,
  historyOf,
  offline,
  PIXEL,
  reasoning,
  resultOf,
  strictServer,
  text,
  user,
  WEATHER,
  WIRES,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const awkwardText = fc
  .constantFrom('', ' \n', 'plain', 'half \ud83d', '\\ud83d "[{', 'nul \0', '日本語 🙂')
  .map((value) => text(value));
const content = fc.array(
  fc.oneof(awkwardText, fc.constantFrom(PIXEL, { ...PIXEL, mediaType: 'image/svg+xml' })),
  { maxLength: 3 },
);

const awkwardCall = fc.record({
  type: fc.constant('tool_call'),
  providerId: fc.constantFrom(undefined, 'call_', 'functions.weather:', 'x'.repeat(200)),
  name: fc.constantFrom('weather', '', 'no.such tool', 'y'.repeat(200)),
  input: fc.constantFrom({}, { 'key \udc00': 'half \ud83d' }),
});
const foreignReasoning = fc.constantFrom(
  reasoning('Unsigned'),
  reasoning('', { signature: 's', id: 'rs_1', encrypted: 'e' }),
);

/** Any history that pairs calls with results: interrupted, empty, foreign, and in any order of roles. */
const histories = fc
  .array(
    fc.oneof(
      fc.record({ said: content }),
      fc.record({
        blocks: fc.array(fc.oneof(awkwardText, awkwardCall, foreignReasoning), { maxLength: 4 }),
        result: content,
      }),
    ),
    { maxLength: 7 },
  )
  .map((steps) =>
    steps.flatMap(({ said, blocks, result }, step) => {
      if (said) return [user(...said)];
      const numbered = blocks.map((block, index) =>
        block.type === 'tool_call'
          ? {
              ...block,
              id: `call_own${step}_${index}`,
              providerId: block.providerId && `${block.providerId}${step}${index}`,
            }
          : block,
      );
      const results = numbered
        .filter(({ type }) => type === 'tool_call')
        .map((made) => resultOf(made, result));
      return [assistant({ provider: 'other', id: 'model' }, ...numbered), ...results];
    }),
  );

describe.each(WIRES)('the $wire wire', ({ wire, id, create }) => {
  it('sends a valid transcript for any history', async () => {
    const server = await strictServer(() => 'Fine');
    const model = create(id, { baseURL: server.url });

    const property = fc.asyncProperty(histories, async (messages) => {
      await ask(model, { messages, tools: [WEATHER], instructions: 'half \ud83d' });
    });
    await fc.assert(property, { seed: 2, numRuns: 200 });
    expect(server.rejections).toEqual([]);
  });

  it('replaces half an emoji, and leaves text that only looks like one', async () => {
    const server = await strictServer(['Fine']);
    await ask(create(id, { baseURL: server.url }), { messages: [user('\ud83d \\ud83d \\\ud83d 🙂')] });

    expect(server.requests[0].decoded.messages[0].content).toEqual([text('\uFFFD \\ud83d \\\uFFFD 🙂')]);
  });

  it('carries reasoning, parallel calls and images through a round', async () => {
    const calls = ['Oslo', 'Lima'].map((city) => ({ name: 'weather', input: { city } }));
    const server = await strictServer([{ reasoning: 'Two cities.', text: 'Looking.', calls }, 'Sunny']);
    const model = create(id, { baseURL: server.url });

    const first = await ask(model, { messages: [user('Here', PIXEL)], tools: [WEATHER] });
    const [step, oslo, lima] = historyOf(model, first);
    await ask(model, {
      messages: [user('Here', PIXEL), step, { ...oslo, content: [PIXEL] }, lima],
      tools: [WEATHER],
    });

    expect(first.streamed).toMatchObject({
      reasoning: 'Two cities.',
      text: 'Looking.',
      reasoned: [first.content[0]],
    });
    const { messages } = server.requests[1].decoded;
    expect(messages[1].content).toMatchObject([reasoning('Two cities.'), text('Looking.'), ...calls]);
    expect(messages.flatMap((message) => message.content).filter(({ type }) => type === 'image')).toEqual([
      PIXEL,
      PIXEL,
    ]);
  });

  it('describes images to a model that cannot see', async () => {
    const server = await strictServer(['Fine']);
    await ask(create(id, { baseURL: server.url, images: false }), { messages: [user(PIXEL)] });

    expect(server.requests[0].decoded.messages[0].content).toEqual([
      text(expect.stringContaining('image/png')),
    ]);
  });

  it('serialises each message and each list of tools once', async () => {
    let reads = 0;
    const counted = (value) => new Proxy(value, { get: (target, key) => (reads++, target[key]) });
    const made = call('a', { input: counted({ city: 'Oslo' }) });
    const request = {
      messages: [user(counted(text('Hi'))), assistant(undefined, made), resultOf(made)],
      tools: [{ ...WEATHER, parameters: counted(WEATHER.parameters) }],
    };
    const { model, sent } = offline(create, id, [HELLO[wire]]);

    await ask(model, request);
    const readsAfterFirst = reads;
    await ask(model, request);

    expect(reads).toBe(readsAfterFirst);
    expect(sent[1].body).toEqual(sent[0].body);
  });

  it('stops forcing a tool on a model that rejects it', async () => {
    const refusal = { type: 'status', status: 400, message: 'This model does not support this tool_choice' };
    const server = await strictServer(() => 'Fine', { faults: [refusal] });
    const model = create('a-model', { baseURL: server.url });

    await ask(model, { tools: [WEATHER], toolChoice: 'required' });
    await ask(model, { tools: [WEATHER], toolChoice: { name: 'weather' } });
    expect(server.requests.map(({ decoded }) => decoded.toolChoice)).toEqual(['required', 'auto', 'auto']);
  });

  it('gives up reasoning that its provider no longer accepts, and only once', async () => {
    const stale = { type: 'status', status: 400, message: 'Invalid `signature` in `thinking` block' };
    const turn = { reasoning: 'Hm.', calls: [{ name: 'weather' }] };
    const server = await strictServer(() => turn, { faults: [undefined, stale, undefined, stale] });
    const model = create(id, { baseURL: server.url });
    const messages = [user('Hi'), ...historyOf(model, await ask(model))];

    await ask(model, { messages });
    expect((await failureOf(model, { messages })).code).toBe('model_rejected');
    expect(server.requests.map(({ body }) => JSON.stringify(body).includes('Hm.'))).toEqual([
      false,
      true,
      false,
      false,
    ]);
  });
});
