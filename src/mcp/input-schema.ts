import { isRecord, nestsTooDeeply } from '../core/json.ts';
import { type JsonSchema, validate } from '../core/schema.ts';

const MAX_LENGTH = 200_000;
const TYPES = new Set<unknown>(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']);
const SINGLE = ['additionalProperties', 'propertyNames', 'contains', 'not', 'if', 'then', 'else'];
const LISTS = ['items', 'prefixItems', 'anyOf', 'oneOf', 'allOf'];
const MAPS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];

/** Every schema inside this one, and itself. Throws where something else stands in a schema's place. */
function collect(schema: unknown, found: JsonSchema[] = []): JsonSchema[] {
  if (schema === undefined || typeof schema === 'boolean') return found;
  if (!isRecord(schema)) throw new Error(`${JSON.stringify(schema).slice(0, 40)} is not a schema`);

  found.push(schema);
  for (const key of SINGLE) collect(schema[key], found);
  for (const key of LISTS) for (const inner of [schema[key]].flat()) collect(inner, found);
  for (const key of MAPS) {
    // Servers written in Go and PHP send an empty map as null or as a list.
    const map = schema[key];
    if (map === null || (Array.isArray(map) && map.length === 0)) schema[key] = {};
    for (const inner of Object.values(map ?? {})) collect(inner, found);
  }
  return found;
}

function compiles(pattern: unknown): boolean {
  try {
    return Boolean(new RegExp(String(pattern), 'u'));
  } catch {
    return false;
  }
}

function check(schema: JsonSchema): void {
  const stranger = [schema.type ?? []].flat().find((type) => !TYPES.has(type));
  if (stranger !== undefined) throw new Error(`${JSON.stringify(stranger)} is not a type`);

  for (const key of ['required', 'enum', 'anyOf', 'oneOf', 'allOf']) {
    if (schema[key] === null) delete schema[key];
    if (key in schema && !Array.isArray(schema[key])) throw new Error(`"${key}" is not a list`);
  }
  // A pattern in another language's dialect is left for the server to enforce.
  if ('pattern' in schema && !compiles(schema.pattern)) delete schema.pattern;
}

/** A tool's input schema, fit for validating and for sending. Throws, with the reason, if it is unusable. */
export async function toInputSchema(raw: unknown): Promise<JsonSchema> {
  const given = raw ?? {};
  if (!isRecord(given) || (given.type ?? 'object') !== 'object')
    throw new Error('it does not describe an object');
  if (nestsTooDeeply(given)) throw new Error('it nests too deeply');

  const text = JSON.stringify({ properties: {}, ...given, type: 'object', '~standard': undefined });
  if (text.length > MAX_LENGTH) throw new Error(`it is longer than ${MAX_LENGTH} characters`);

  const schema: JsonSchema = JSON.parse(text);
  const parts = collect(schema);
  parts.forEach(check);

  if (parts.some((part) => '$ref' in part)) {
    const { dereference } = await import('@cfworker/json-schema');
    const known = dereference(structuredClone(schema));
    const dangling = Object.values(known).find(
      (part) => typeof part === 'object' && part.__absolute_ref__ && !(part.__absolute_ref__ in known),
    );
    if (typeof dangling === 'object') throw new Error(`the reference ${dangling.$ref} leads nowhere`);
  }

  await validate(schema, {}); // Throws for what the validator cannot work with, such as a loop of references.
  return schema;
}
