import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isRecord, viaJson } from '../core/json.ts';
import type { Model } from '../core/model.ts';
import { type JsonSchema, type Schema, toJsonSchema, validate, type Validation } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';

/** The tool through which a model without native structured output gives its answer. */
export const OUTPUT_TOOL = 'final_answer';

/** How an `output` schema is put to the model. */
export interface OutputContract {
  /** Always an object, as providers require. Any other schema is wrapped as `{ value }`. */
  jsonSchema: JsonSchema;
  /** Absent when every model can be held to the schema natively. */
  tool: Tool | undefined;
  /** Checks what the model wrote against `jsonSchema`, and yields the user's value. */
  check(data: unknown): Promise<Validation>;
}

/** The contract for a schema on a list of models. */
export function outputContract(schema: Schema, models: readonly Model[]): OutputContract {
  const described = toJsonSchema(schema);
  const { $defs, ...inner } = described;
  const wrapped = described.type !== 'object';
  const jsonSchema = wrapped
    ? viaJson({ type: 'object', properties: { value: inner }, required: ['value'], $defs })
    : described;

  async function check(data: unknown): Promise<Validation> {
    if (!wrapped) return validate(schema, data);
    return isRecord(data) && 'value' in data ? validate(schema, data.value) : { problem: 'value: missing' };
  }

  const inputSchema: StandardSchemaV1 = {
    '~standard': {
      version: 1,
      vendor: 'agentchart',
      async validate(data) {
        const checked = await check(data);
        return checked.problem === undefined ? checked : { issues: [{ message: checked.problem }] };
      },
    },
  };
  const tool: Tool = {
    description: 'Give your final answer. Call this once, when the work is done.',
    inputSchema,
    jsonSchema,
    readOnly: true,
    concurrencySafe: false,
    execute: () => 'The answer was accepted.',
  };
  return { jsonSchema, check, tool: models.every((model) => model.nativeOutput) ? undefined : tool };
}
