import type { Validator } from '@cfworker/json-schema';
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { isRecord, viaJson } from './json.ts';

/** A raw JSON Schema. */
export type JsonSchema = Record<string, unknown>;

/** zod, any other Standard Schema, or a raw JSON Schema. */
export type Schema<T = unknown> = StandardSchemaV1<unknown, T> | JsonSchema;

/** The type that a schema yields. A raw JSON Schema yields an object of unknowns. */
export type Infer<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : Record<string, unknown>;

/** A validated value, or what is wrong with it in words that a model can act on. */
export type Validation = { value: unknown; problem?: undefined } | { problem: string };

const MAX_ISSUES = 10;
const validators = new WeakMap<JsonSchema, Validator>();

/** A JSON Schema that is not empty has one of these, or it would accept anything. */
const CONSTRAINTS = ['type', 'properties', '$ref', 'anyOf', 'oneOf', 'allOf', 'enum', 'const'];

function isStandard(schema: unknown): schema is StandardSchemaV1 {
  return (isRecord(schema) || typeof schema === 'function') && '~standard' in schema;
}

/** Whether a value is a schema, and not a bare record of fields that would pass for one and check nothing. */
export function isSchema(value: unknown): value is Schema {
  if (isStandard(value)) return true;
  if (!isRecord(value)) return false;

  const fields = Object.values({ ...value, ...(isRecord(value.properties) && value.properties) });
  return fields.length === 0 || (!fields.some(isStandard) && CONSTRAINTS.some((key) => key in value));
}

function listIssues(issues: { path: string; message: string }[]): Validation {
  const lines = issues
    .slice(0, MAX_ISSUES)
    .map(({ path, message }) => (path ? `${path}: ${message}` : message));
  return { problem: lines.join('; ') };
}

async function validateRaw(schema: JsonSchema, value: unknown): Promise<Validation> {
  let validator = validators.get(schema);
  if (!validator) {
    const { Validator } = await import('@cfworker/json-schema');
    const draft = /draft-0?([47])/.exec(String(schema.$schema))?.[1] as '4' | '7' | undefined;
    // The validator annotates the schema that it is given.
    validator = new Validator(viaJson(schema), draft ?? '2020-12', false);
    validators.set(schema, validator);
  }

  const { valid, errors } = validator.validate(value);
  if (valid) return { value };
  return listIssues(errors.map((issue) => ({ path: issue.instanceLocation.slice(2), message: issue.error })));
}

/** Validates JSON data. The value that comes back shares nothing with the one given. */
export async function validate(schema: Schema, data: unknown): Promise<Validation> {
  const value = viaJson(data);
  if (!isStandard(schema)) return validateRaw(schema, value);

  const result = await schema['~standard'].validate(value);
  if (!result.issues) return { value: result.value };
  return listIssues(
    result.issues.map(({ path = [], message }) => ({
      path: path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.'),
      message,
    })),
  );
}

/** The JSON Schema of what a schema accepts. One that cannot describe itself is shown as any object. */
export function toJsonSchema(schema: Schema): JsonSchema {
  const props: Partial<StandardSchemaV1.Props & StandardJSONSchemaV1.Props> | undefined = isStandard(schema)
    ? schema['~standard']
    : undefined;
  const described = props
    ? props.jsonSchema?.input({ target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } })
    : (schema as JsonSchema);

  const { $schema: _dialect, ...rest } = described ?? { type: 'object' };
  return rest;
}
