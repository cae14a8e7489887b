import { textTokens } from '../context/tokens.ts';
import { AgentError, messageOf, parseOrThrow } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { ToolSpec } from '../core/model.ts';
import { type JsonSchema, toJsonSchema } from '../core/schema.ts';
import { digest } from '../core/text.ts';
import type { Tool, ToolsetContents } from '../core/tool.ts';
import { NARRATION_PROPERTIES } from './narration.ts';
import { toolSchema } from './options.ts';
import { OUTPUT_TOOL } from './output.ts';
import type { Profile } from './profile.ts';

/** The tools that are active at one step, in the forms that the engine and the model need. */
export interface Catalog {
  tools: Map<string, Tool>;
  specs: ToolSpec[];
  /** What the toolsets add to the system prompt. */
  instructions: string[];
  unavailable: Map<string, string>;
  /** Of `specs`. */
  digest: string;
  tokens: number;
}

/** Catalogs by the identity of their sources, so that each is built once however many sessions use it. */
interface CacheNode {
  catalog?: Catalog;
  next: WeakMap<object, CacheNode>;
}

const cache: CacheNode = { next: new WeakMap() };
const schemas = new WeakMap<Tool, JsonSchema>();

function describeInput(name: string, tool: Tool): JsonSchema {
  const schema = tool.jsonSchema ?? toJsonSchema(tool.inputSchema);
  if (typeof schema.type === 'string' && schema.type !== 'object') {
    throw new AgentError(
      'invalid_config',
      `The input of tool "${name}" must be an object, not ${schema.type}`,
    );
  }
  if (!tool.narrated) return schema;

  const properties = isRecord(schema.properties) ? schema.properties : {};
  const clash = Object.keys(NARRATION_PROPERTIES).find((key) => key in properties);
  if (clash)
    throw new AgentError(
      'invalid_config',
      `Tool "${name}" is narrated, so it cannot have a "${clash}" input`,
    );
  // Narration comes first, so that it is shown while the rest still streams.
  return { ...schema, properties: { ...NARRATION_PROPERTIES, ...properties } };
}

function specOf(name: string, tool: Tool): ToolSpec {
  const parameters = schemas.get(tool) ?? describeInput(name, tool);
  schemas.set(tool, parameters);
  return { name, description: tool.description, parameters };
}

function build(
  profile: Profile,
  sources: readonly ToolsetContents[],
  warn: (message: string) => void,
): Catalog {
  const tools = new Map(Object.entries(profile.definition.tools ?? {}));
  if (profile.output?.tool) tools.set(OUTPUT_TOOL, profile.output.tool);
  const specs = Array.from(tools, ([name, tool]) => specOf(name, tool));

  for (const [name, tool] of sources.flatMap((source) => Object.entries(source.tools))) {
    try {
      // A toolset can change while a call waits, so it must not be able to take over a name.
      if (tools.has(name)) throw new Error('another tool has that name');
      if (!schemas.has(tool)) parseOrThrow(toolSchema, tool, 'invalid_config', 'it is badly defined');
      specs.push(specOf(name, tool));
      tools.set(name, tool);
    } catch (error) {
      warn(`The tool "${name}" was left out: ${messageOf(error)}`);
    }
  }

  const text = JSON.stringify(specs);
  return {
    tools,
    specs,
    instructions: sources.flatMap(({ instructions }) => instructions || []),
    unavailable: new Map(sources.flatMap(({ unavailable = {} }) => Object.entries(unavailable))),
    digest: digest(text),
    tokens: textTokens(text),
  };
}

/** The profile's own tools together with those of `sources`. Throws if one of its own cannot be described. */
export function catalogOf(
  profile: Profile,
  sources: readonly ToolsetContents[],
  warn: (message: string) => void,
): Catalog {
  let node = cache;
  for (const key of [profile, ...sources]) {
    const next = node.next.get(key) ?? { next: new WeakMap() };
    node.next.set(key, next);
    node = next;
  }
  return (node.catalog ??= build(profile, sources, warn));
}
