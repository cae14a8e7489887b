import { canonicalJson, isRecord } from '../core/json.ts';
import type { ToolSpec } from '../core/model.ts';
import type { JsonSchema } from '../core/schema.ts';
import { encodeFields, memoize } from './json-body.ts';

/** Providers reject a whole request if one tool has any of these at the root of its schema. */
const NOT_AT_ROOT = new Set([
  '$ref',
  'anyOf',
  'oneOf',
  'allOf',
  'if',
  'then',
  'else',
  'not',
  'enum',
  'const',
]);

const SCHEMA_LISTS = new Set(['anyOf', 'oneOf', 'allOf', 'prefixItems']);
const SCHEMA_MAPS = new Set(['properties', 'patternProperties', '$defs', 'definitions']);
const SINGLE_SCHEMAS = new Set(['items', 'additionalProperties']);

/** A copy of a schema with `change` applied to each schema directly inside it. */
export function mapSubschemas(schema: JsonSchema, change: (inner: JsonSchema) => JsonSchema): JsonSchema {
  const visit = (value: unknown): unknown => (isRecord(value) ? change(value) : value);

  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (SCHEMA_LISTS.has(keyword) && Array.isArray(value)) return [keyword, value.map(visit)];
    if (SCHEMA_MAPS.has(keyword) && isRecord(value)) {
      return [
        keyword,
        Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, visit(inner)])),
      ];
    }
    return [keyword, SINGLE_SCHEMAS.has(keyword) ? visit(value) : value];
  });
  return Object.fromEntries(entries);
}

/** What a local `$ref` points to. */
export function resolveRef(root: JsonSchema, ref: unknown): unknown {
  if (typeof ref !== 'string' || !ref.startsWith('#')) return undefined;

  const steps = ref.split('/').slice(1);
  return steps.reduce<unknown>(
    (place, step) => (isRecord(place) ? place[step.replaceAll('~1', '/').replaceAll('~0', '~')] : undefined),
    root,
  );
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Every property that some branch of a schema offers, and those that all of its branches require. */
function mergeBranches(root: JsonSchema): { properties: JsonSchema; required: unknown[] } {
  const variants = new Map<string, Map<string, unknown>>();
  const visited = new Map<JsonSchema, unknown[]>();

  function collect(schema: unknown): unknown[] {
    if (!isRecord(schema)) return [];
    const known = visited.get(schema);
    if (known) return known;
    visited.set(schema, []);

    for (const [name, property] of Object.entries(isRecord(schema.properties) ? schema.properties : {})) {
      variants.set(name, (variants.get(name) ?? new Map()).set(canonicalJson(property), property));
    }

    const parts = [resolveRef(root, schema.$ref), ...listOf(schema.allOf)];
    const required = [...listOf(schema.required), ...parts.flatMap(collect)];
    for (const branches of [listOf(schema.anyOf), listOf(schema.oneOf), [schema.then, schema.else]]) {
      const [first = [], ...others] = branches.map(collect);
      required.push(...first.filter((name) => others.every((other) => other.includes(name))));
    }

    const distinct = [...new Set(required)];
    visited.set(schema, distinct);
    return distinct;
  }

  const required = collect(root);
  const properties = [...variants].map(([name, byText]) => {
    const choices = [...byText.values()];
    return [name, choices.length === 1 ? choices[0] : { anyOf: choices }];
  });
  return { properties: Object.fromEntries(properties), required };
}

/** OpenAI and Gemini reject an array that does not describe its items. */
function withItems(schema: JsonSchema): JsonSchema {
  const copy = mapSubschemas(schema, withItems);
  const isArray = copy.type === 'array' || listOf(copy.type).includes('array');
  return isArray && copy.items === undefined ? { ...copy, items: {} } : copy;
}

/**
 * A tool whose schema is a plain object at the root. Branches are merged, and the rule that they expressed
 * moves to the description. The engine still validates input against the original.
 */
function adaptTool({ name, description, parameters }: ToolSpec): ToolSpec {
  const entries = Object.entries(parameters);
  const rules = entries.filter(([keyword]) => NOT_AT_ROOT.has(keyword));
  if (rules.length === 0) {
    return { name, description, parameters: withItems({ properties: {}, ...parameters, type: 'object' }) };
  }

  const rest = entries.filter(([keyword]) => !NOT_AT_ROOT.has(keyword));
  const rule = JSON.stringify(Object.fromEntries(rules));
  return {
    name,
    description: `${description}\n\nThe input must also match this JSON Schema: ${rule}`,
    parameters: withItems({ ...Object.fromEntries(rest), type: 'object', ...mergeBranches(parameters) }),
  };
}

/** Encodes a request's `tools` field, once for each list. `extra` holds the provider's own tools, if any. */
export function toolsEncoder(
  toWire: (tool: ToolSpec) => unknown,
  extra: unknown,
): (tools: readonly ToolSpec[]) => Uint8Array {
  const convert = memoize((tool: ToolSpec) => toWire(adaptTool(tool)));

  return memoize((specs: readonly ToolSpec[]) => {
    const tools = [...specs.map(convert), ...listOf(extra)];
    return encodeFields(tools.length > 0 ? { tools } : {});
  });
}
