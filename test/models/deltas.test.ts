import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ChatReader } from '../../src/models/chat/reader.ts';
import { MessagesReader } from '../../src/models/messages/reader.ts';
import { openaiCompatible } from '../../src/models/openai.ts';
import { ResponsesReader } from '../../src/models/responses/reader.ts';
import { ask, chunk, offline } from './harness.ts';

const chatDelta = (delta, rest = {}) => ({
  id: 'chatcmpl-1',
  object: 'chat.completion.chunk',
  created: 1770764906,
  choices: [{ index: 0, delta, logprobs: null, finish_reason: null }],
  usage: null,
  ...rest,
});
const place = (index) => ({ item_id: `item_${index}`, output_index: index });
const blockDelta = (index, delta) => ({ type: 'content_block_delta', index, delta });

/** For each wire: events that open and close a response, and its deltas as providers write them. */
const WIRES = [
  {
    folder: 'openai-chat',
    Reader: ChatReader,
    opening: [chatDelta({ role: 'assistant' })],
    closing: [chunk({ tool_calls: [{ index: 0, function: { name: 'weather' } }] }, 'stop')],
    deltas: (text) => [
      chatDelta({ content: text }, { obfuscation: 'sdQpQir3Yn8' }),
      chatDelta({ role: 'assistant', content: null, reasoning_content: text }),
      chatDelta({ content: text, reasoning_content: null }),
      chatDelta({ reasoning: text, role: 'assistant' }),
      chatDelta({ tool_calls: [{ index: 0, function: { arguments: text } }] }),
      chatDelta({ tool_calls: [{ index: 1, function: { arguments: text } }], content: null }),
      { choices: [{ delta: { content: text }, finish_reason: null, index: 0 }], model: 'qwen3', id: 'other' },
    ],
  },
  {
    folder: 'openai-responses',
    Reader: ResponsesReader,
    opening: ['message', 'message', 'function_call'].map((type, index) => ({
      type: 'response.output_item.added',
      output_index: index,
      item: { type, id: `item_${index}`, name: 'weather' },
    })),
    closing: [{ type: 'response.completed', response: {} }],
    deltas: (delta) => [
      { type: 'response.output_text.delta', sequence_number: 6, ...place(0), delta, logprobs: [] },
      { type: 'response.output_text.delta', content_index: 0, delta, ...place(1), sequence_number: 7 },
      { type: 'response.output_text.delta', item_id: 'item_0', output_index: 9, delta },
      { type: 'response.function_call_arguments.delta', ...place(2), delta, obfuscation: 'rLUHp44Wm' },
      { type: 'response.reasoning_summary_text.delta', ...place(3), summary_index: 0, delta },
      { type: 'response.reasoning_text.delta', ...place(4), delta },
    ],
  },
  {
    folder: 'anthropic',
    Reader: MessagesReader,
    opening: ['thinking', 'text', 'tool_use'].map((type, index) => ({
      type: 'content_block_start',
      index,
      content_block: { type, name: 'weather' },
    })),
    closing: [{ type: 'message_delta', delta: { stop_reason: 'end_turn' } }, { type: 'message_stop' }],
    deltas: (text) => [
      blockDelta(0, { type: 'thinking_delta', thinking: text }),
      blockDelta(1, { type: 'text_delta', text }),
      blockDelta(2, { type: 'input_json_delta', partial_json: text }),
    ],
  },
];

/** Everything that a reader reports and returns for some events, and how many of them it skimmed. */
function fold(Reader, events, { skims }) {
  const log = [];
  const stream = new Proxy({}, { get: (_target, name) => log.push.bind(log, name) });
  const reader = new Reader(stream);
  let skimmed = 0;

  for (const data of events) {
    try {
      const taken = skims && reader.skim(data);
      if (taken) skimmed++;
      log.push(taken ? 'more' : reader.read(JSON.parse(data)));
    } catch (error) {
      log.push(error.message);
    }
  }
  return { seen: [log, reader.result()], skimmed };
}

/** Checks that skimming changes nothing, and returns how many events it took. */
function skimmedOf(Reader, events) {
  const { seen, skimmed } = fold(Reader, events, { skims: true });
  expect(seen).toEqual(fold(Reader, events, { skims: false }).seen);
  return skimmed;
}

const KEYS = `id object choices usage error index delta finish_reason role content reasoning reasoning_content
  refusal tool_calls function name arguments type item_id output_index text thinking signature other`.split(
  /\s+/,
);
const VALUES = `null 0 1 01 -1 "" "x" "error" "length" "\\x" [] {} {"prompt_tokens":5}`.split(' ');

const toJson = (event) => JSON.stringify(event);
const texts = fc.oneof(
  fc.string({ unit: 'binary', minLength: 1, maxLength: 20 }),
  fc.string({ unit: fc.constantFrom(...'a "\\/\n\t\0{},:é\uD83D'.split('')), minLength: 1, maxLength: 20 }),
);

describe.each(WIRES)('skimming on the $folder wire', ({ folder, Reader, opening, closing, deltas }) => {
  const around = (events) => [...opening.map(toJson), ...events, ...closing.map(toJson)];
  const written = texts.chain((text) => fc.constantFrom(...deltas(text).map(toJson)));

  it('takes every usual delta, padded or escaped, and reads it as parsing would', () => {
    const escaped = (json) => json.replaceAll('é', '\\u00E9').replaceAll('/', '\\/');
    const styled = fc.oneof(
      written,
      written.map((json) => escaped(json).replace(/\}$/, '   } ')),
    );
    const property = fc.property(fc.array(styled), (events) => {
      expect(skimmedOf(Reader, around(events))).toBe(events.length);
    });
    fc.assert(property, { seed: 9, numRuns: 300 });
  });

  it('agrees with parsing when characters are added, changed or lost', () => {
    const noise = fc.string({ unit: fc.constantFrom(...'"\\{}[],: \n\x01019uex'.split('')), maxLength: 2 });
    const damaged = fc
      .tuple(written, fc.noBias(fc.nat()), fc.nat(2), noise)
      .map(([json, spot, lost, added]) => {
        const at = spot % (json.length + 1);
        return json.slice(0, at) + added + json.slice(at + lost);
      });
    const property = fc.property(fc.array(damaged, { minLength: 10 }), fc.boolean(), (events, opened) => {
      skimmedOf(Reader, around(events).slice(opened ? 0 : opening.length));
    });
    fc.assert(property, { seed: 9, numRuns: 1000 });
  });

  it('agrees with parsing when any field is added anywhere, even twice', () => {
    const fields = KEYS.flatMap((key) => VALUES.map((value) => `"${key}":${value}`));

    for (const json of deltas('word').map(toJson)) {
      for (const { 0: mark, index } of json.matchAll(/[{,}]/g)) {
        const insert = (field) => (mark === '{' ? `{${field},` : `,${field}${mark}`);
        const events = fields.map((field) => json.slice(0, index) + insert(field) + json.slice(index + 1));
        expect(skimmedOf(Reader, around(events))).toBeLessThan(events.length);
      }
    }
  });

  const streams = process.env.AGENTCHART_STREAMS;
  it.skipIf(!streams)('takes a good share of recorded events (needs AGENTCHART_STREAMS)', () => {
    const recordings = readdirSync(join(streams, folder))
      .filter((name) => name.endsWith('.jsonl'))
      .map((name) =>
        readFileSync(join(streams, folder, name), 'utf8')
          .split('\n')
          .filter(Boolean),
      );

    const skimmed = recordings.reduce((sum, events) => sum + skimmedOf(Reader, events), 0);
    expect(skimmed / recordings.flat().length).toBeGreaterThan(0.4);
  });
});

it('keeps the order of many deltas, with one too long to skim among them', async () => {
  const words = Array.from({ length: 1000 }, (_, index) => (index === 300 ? '\n'.repeat(5e6) : ` ${index}`));
  const events = [...words.map((content) => chatDelta({ content })), chunk({}, 'stop')];
  const { content, streamed } = await ask(offline(openaiCompatible, 'm', [events]).model);

  expect([content[0].text, streamed.text].map((text) => text === words.join(''))).toEqual([true, true]);
});
