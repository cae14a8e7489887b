import { isRecord } from '../core/json.ts';
import type { JsonSchema } from '../core/schema.ts';
import { memoize } from './json-body.ts';
import { mapSubschemas, resolveRef } from './tool-schema.ts';

/** The keywords that both OpenAI and Anthropic can enforce while they decode. */
const ENFORCED = new Set([
  'type',
  'properties',
  'required',
  'additionalProperties',
  'items',
  'anyOf',
  'enum',
  'const',
  'description',
  'title',
  '$ref',
  '$defs',
  'definitions',
]);

interface Closed {
  /** Every object is closed, and other constraints have become descriptions. */
  schema: JsonSchema;
  /** False if closing it would shut out valid answers, as for a record, a tuple or a value of any type. */
  faithful: boolean;
  hasOptional: boolean;
  recursive: boolean;
}

function isRecursive(root: JsonSchema): boolean {
  const open = new Set<JsonSchema>();
  const done = new Set<JsonSchema>();
  let recursive = false;

  function visit(schema: JsonSchema): JsonSchema {
    recursive ||= open.has(schema);
    if (open.has(schema) || done.has(schema)) return schema;

    open.add(schema);
    const target = resolveRef(root, schema.$ref);
    if (isRecord(target)) visit(target);
    mapSubschemas(schema, visit);
    open.delete(schema);
    done.add(schema);
    return schema;
  }

  visit(root);
  return recursive;
}

const close = memoize((root: JsonSchema): Closed => {
  let faithful = root.type === 'object' && !root.anyOf && !root.oneOf;
  let hasOptional = false;

  function visit(original: JsonSchema): JsonSchema {
    const { oneOf, ...rest } = mapSubschemas(original, visit);
    const entries = Object.entries(oneOf ? { anyOf: oneOf, ...rest } : rest);
    const schema = Object.fromEntries(entries.filter(([keyword]) => ENFORCED.has(keyword)));
    if (schema.$ref) return { $ref: schema.$ref };

    const types = [schema.type].flat();
    const untyped = !['type', 'anyOf', 'enum', 'const'].some((keyword) => keyword in schema);
    const shapeless = types.includes('array') && !isRecord(schema.items);
    if (untyped || shapeless || rest.allOf || rest.prefixItems || rest.patternProperties) faithful = false;

    if (types.includes('object')) {
      const required = Array.isArray(schema.required) ? schema.required : [];
      if (schema.additionalProperties || !isRecord(schema.properties)) faithful = false;
      hasOptional ||= Object.keys(schema.properties ?? {}).some((name) => !required.includes(name));
      Object.assign(schema, { required, additionalProperties: false });
    }

    const others = entries.filter(([keyword]) => !ENFORCED.has(keyword));
    if (others.length > 0) {
      const note = JSON.stringify(Object.fromEntries(others));
      schema.description = typeof schema.description === 'string' ? `${schema.description} ${note}` : note;
    }
    return schema;
  }

  const schema = visit(root);
  return { schema, faithful, hasOptional, recursive: isRecursive(root) };
});

/** OpenAI's description of an output format: strict where strict mode can express the schema. */
export function openaiFormat(output: JsonSchema): { name: string; schema: JsonSchema; strict: boolean } {
  const { schema, faithful, hasOptional } = close(output);
  const strict = faithful && !hasOptional;
  return { name: 'answer', schema: strict ? schema : output, strict };
}

/** The schema as Anthropic can enforce it, or undefined if it cannot. */
export function anthropicFormat(output: JsonSchema): JsonSchema | undefined {
  const { schema, faithful, recursive } = close(output);
  return faithful && !recursive ? schema : undefined;
}
