import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { toJsonSchema } from '../../src/core/schema.ts';
import { anthropic } from '../../src/models/anthropic.ts';
import { deepseek, openai, openaiCompatible } from '../../src/models/openai.ts';
import { ask, HELLO, offline, strictServer, WIRES, withoutProviderVariables } from './harness.ts';

withoutProviderVariables();

const string = { type: 'string' };

describe.each(WIRES)("a tool's schema on the $wire wire", ({ id, create }) => {
  async function sentFor(parameters) {
    const server = await strictServer(['Fine']);
    await ask(create(id, { baseURL: server.url }), {
      tools: [{ name: 'act', description: 'Acts.', parameters }],
    });
    return server.requests[0].decoded.tools[0];
  }

  it('becomes one object when it is a union, and keeps the rule in words', async () => {
    const open = z.object({ kind: z.literal('open'), path: z.string() });
    const close = z.object({ kind: z.literal('close'), force: z.boolean() });
    const original = toJsonSchema(z.discriminatedUnion('kind', [open, close]));
    const before = structuredClone(original);
    const { parameters, description } = await sentFor(original);

    expect(parameters).toEqual({
      type: 'object',
      properties: {
        kind: { anyOf: ['open', 'close'].map((kind) => ({ ...string, const: kind })) },
        path: string,
        force: { type: 'boolean' },
      },
      required: ['kind'],
    });
    expect(description).toContain(JSON.stringify(original));
    expect(original).toEqual(before);
  });

  it('merges conditionals, intersections and references, even circular ones', async () => {
    const $defs = { base: { properties: { id: string }, required: ['id'], allOf: [{ $ref: '#' }] } };
    const conditional = JSON.parse(
      '{"if":{"required":["id"]},"then":{"properties":{"why":{}},"required":["why"]}}',
    );
    const { parameters } = await sentFor({ $defs, allOf: [{ $ref: '#/$defs/base' }], ...conditional });

    expect(parameters).toEqual({
      $defs,
      type: 'object',
      properties: { id: string, why: {} },
      required: ['id'],
    });
  });

  it('gains the type, properties and items that providers insist on', async () => {
    expect((await sentFor({})).parameters).toEqual({ type: 'object', properties: {} });

    const { parameters } = await sentFor({ type: 'object', properties: { anyOf: { type: 'array' } } });
    expect(parameters.properties).toEqual({ anyOf: { type: 'array', items: {} } });
  });
});

describe('native output', () => {
  const tree = z.object({
    get children() {
      return z.array(tree);
    },
  });

  async function bodiesFor(schema) {
    const output = toJsonSchema(schema);
    const bodies = WIRES.map(async ({ wire, id, create }) => {
      const { model, sent } = offline(create, id, [HELLO[wire]]);
      await ask(model, { output });
      return [wire, sent[0].body];
    });
    return { output, ...Object.fromEntries(await Promise.all(bodies)) };
  }

  it('closes objects, and describes the constraints that cannot be enforced', async () => {
    const bodies = await bodiesFor(z.object({ items: z.array(z.object({ cents: z.number().min(1) })) }));
    const closed = (name, schema) => ({
      type: 'object',
      properties: { [name]: schema },
      required: [name],
      additionalProperties: false,
    });
    const schema = closed('items', {
      type: 'array',
      items: closed('cents', { type: 'number', description: '{"minimum":1}' }),
    });

    expect(bodies.anthropic.output_config.format).toEqual({ type: 'json_schema', schema });
    expect(bodies.responses.text.format).toEqual({
      type: 'json_schema',
      name: 'answer',
      strict: true,
      schema,
    });
    expect(bodies.chat.response_format.json_schema).toEqual({ name: 'answer', strict: true, schema });
  });

  it.each([
    ['an optional field', z.object({ note: z.string().optional() }), false, true],
    ['recursion', tree, true, false],
    ['a record', z.object({ counts: z.record(z.string(), z.number()) }), false, false],
    ['a value of any type', z.object({ value: z.unknown() }), false, false],
    ['a tuple', z.object({ pair: z.tuple([z.string(), z.number()]) }), false, false],
  ])('with %s is enforced only where the provider can', async (_what, schema, onOpenAI, onAnthropic) => {
    const { output, responses, anthropic: claude } = await bodiesFor(schema);

    expect(responses.text.format.strict).toBe(onOpenAI);
    expect(claude.output_config !== undefined).toBe(onAnthropic);
    expect(claude.system?.[0].text.includes(JSON.stringify(output)) ?? false).toBe(!onAnthropic);
  });

  it('is claimed only where it is known to work beside tools', () => {
    const able = [
      anthropic('claude-haiku-4-5'),
      openai('gpt-6.2-sol'),
      deepseek('model', { nativeOutput: true }),
    ];
    const unknown = [anthropic('glm-5'), openai('gpt-oss-20b'), deepseek('model'), openaiCompatible('model')];

    expect(able.map((model) => model.nativeOutput)).toEqual([true, true, true]);
    expect(unknown.map((model) => model.nativeOutput)).toEqual([false, false, false, false]);
  });
});
