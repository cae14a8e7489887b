import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { textOf } from '../../src/core/messages.ts';
import { NO_USAGE } from '../../src/core/usage.ts';
import { ask, offline, sse, WIRES } from './harness.ts';

const folder = process.env.AGENTCHART_STREAMS;
const FOLDERS = { chat: 'openai-chat', responses: 'openai-responses', anthropic: 'anthropic' };

function recordingsOf({ wire, id, create }) {
  const directory = join(folder, FOLDERS[wire]);
  const read = (name) => readFileSync(join(directory, name), 'utf8');

  return readdirSync(directory)
    .filter((name) => name.endsWith('.jsonl'))
    .map((name) => {
      const lines = read(name).split('\n').filter(Boolean);
      const events = wire === 'chat' ? [...lines, '[DONE]'] : lines.map((line) => JSON.parse(line));
      const expected = JSON.parse(read(name.replace('.jsonl', '.expected.json')));
      return { name, id, create, expected, bytes: Buffer.from(sse(events)) };
    });
}

async function replay({ id, create, bytes }, cuts) {
  const ends = [...cuts.toSorted((a, b) => a - b), bytes.length];
  const pieces = ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
  const { model } = offline(create, id, [() => new Response(ReadableStream.from(pieces))]);

  try {
    const { content, finish, usage } = await ask(model);
    const toolCalls = content
      .filter(({ type }) => type === 'tool_call')
      .map((call) => ({ id: call.providerId, name: call.name, input: JSON.parse(call.arguments || '{}') }));

    return {
      text: textOf(content),
      reasoning: textOf(content, 'reasoning'),
      toolCalls,
      finish: finish === 'stop' && toolCalls.length > 0 ? 'tool_calls' : finish,
      usage,
    };
  } catch (error) {
    if (error.code !== 'quota') throw error;
    return { text: '', reasoning: '', toolCalls: [], finish: 'error', usage: NO_USAGE };
  }
}

describe.skipIf(!folder)('streams recorded from providers (needs their folder in AGENTCHART_STREAMS)', () => {
  const recordings = folder ? WIRES.flatMap(recordingsOf) : [];

  it('has all of them', () => {
    expect(recordings).toHaveLength(24);
  });

  it.each(recordings)('reads $name, whole or split at any bytes', async (recording) => {
    expect(await replay(recording, [])).toEqual(recording.expected);

    const cuts = fc.array(fc.noBias(fc.nat(recording.bytes.length)), { maxLength: 300, size: 'max' });
    const property = fc.asyncProperty(cuts, async (places) => {
      expect(await replay(recording, places)).toEqual(recording.expected);
    });
    await fc.assert(property, { seed: 24, numRuns: 15 });
  });
});
