import { z } from 'zod';
import { AgentError, messageOf, parseOrThrow } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { type Tool, tool, TOOL_NAME, type Tools, type Toolset, type ToolsetContents } from '../core/tool.ts';

/** Tools that the model switches on and off together. */
export interface ToolGroup<Context = unknown> {
  /** What the model goes by when it chooses. */
  description: string;
  /** Given to the model while the group is on. */
  instructions?: string;
  tools?: Tools<Context>;
  /** Not loaded, and so not started, until the group is first switched on. */
  toolsets?: readonly Toolset<Context>[];
  /** Whether it is on until the model first chooses. False by default. */
  active?: boolean;
}

type LoadScope = Parameters<Toolset['load']>[0];

const META_TOOL = 'reset_tools';
const STATE_KEY = 'toolGroups';
/** Sessions differ in their choice. The contents of this many choices are kept. */
const MAX_CACHED = 256;

const nameSchema = z.string().regex(TOOL_NAME);
const nameRule = {
  error: ({ code }: { code: string }) =>
    code === 'invalid_key' ? 'a name is 1 to 64 letters, digits, "_" or "-"' : undefined,
};

const groupsSchema = z
  .record(
    nameSchema,
    z.strictObject({
      description: z.string().min(1),
      instructions: z.string().optional(),
      tools: z
        .record(nameSchema, z.unknown(), nameRule)
        .refine((tools) => !(META_TOOL in tools), `the name "${META_TOOL}" is taken`)
        .optional(),
      toolsets: z
        .array(z.custom((value) => isRecord(value) && typeof value.load === 'function', 'expected a toolset'))
        .optional(),
      active: z.boolean().optional(),
    }),
    nameRule,
  )
  .refine((groups) => Object.keys(groups).length > 0, 'expected at least one group');

function metaTool<Context>(groups: [string, ToolGroup<Context>][]): Tool<unknown, Context> {
  const switches = groups.map(([name, group]) => [name, z.boolean().optional().describe(group.description)]);

  return tool({
    description:
      'Chooses which groups of tools you have from your next step on. Pass true for every group that you ' +
      'need: all the others are switched off, including those that are on now. Tools outside groups stay.',
    inputSchema: z.strictObject(Object.fromEntries(switches)),
    readOnly: true,
    concurrencySafe: false,
    execute(input, { state }) {
      const chosen = groups.filter(([name]) => input[name] === true);
      const names = chosen.map(([name]) => name);
      state.set(STATE_KEY, names);

      if (names.length === 0) return 'All tool groups are off.';
      return [`Tool groups now on: ${names.join(', ')}.`, ...chosen.flatMap(instructionsOf)].join('\n\n');
    },
  });
}

function instructionsOf([name, group]: [string, { instructions?: string }]): string[] {
  return group.instructions ? [`For the tool group "${name}":\n${group.instructions}`] : [];
}

/**
 * Sends the model only the groups of tools that it has switched on with `reset_tools`. The agent's own `tools`
 * are always there. The choice belongs to the session, and survives a restore.
 */
export function toolGroups<Context = unknown>(groups: Record<string, ToolGroup<Context>>): Toolset<Context> {
  parseOrThrow(groupsSchema, groups, 'invalid_config', 'Invalid tool groups');

  const all = Object.entries(groups);
  const names = toolsetsOf(all).flatMap(({ name }) => name ?? []);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new AgentError('invalid_config', `Invalid tool groups: two toolsets are named "${twice}"`);

  const meta = metaTool(all);
  const nothing: ToolsetContents<Context> = { tools: {} };
  const lastSeen = new Map<Toolset<Context>, ToolsetContents<Context>>();
  const cache = new Map<string, { parts: ToolsetContents<Context>[]; contents: ToolsetContents<Context> }>();

  async function loadOne(toolset: Toolset<Context>, scope: LoadScope): Promise<ToolsetContents<Context>> {
    let contents = nothing;
    try {
      contents = await toolset.load(scope);
    } catch (error) {
      if (lastSeen.get(toolset) !== nothing)
        scope.warn(`A toolset in a group is skipped: ${messageOf(error)}`);
    }
    lastSeen.set(toolset, contents);
    return contents;
  }

  function switchedOff(off: typeof all): [string, string][] {
    return off.flatMap(([name, { tools = {}, toolsets = [] }]) => {
      const advice = `This tool is in the group "${name}", which is off. Switch it on with ${META_TOOL} first.`;
      const records = [tools, ...toolsets.map((toolset) => lastSeen.get(toolset)?.tools ?? {})];
      return records.flatMap(Object.keys).map((toolName): [string, string] => [toolName, advice]);
    });
  }

  function combine(
    on: typeof all,
    parts: ToolsetContents<Context>[],
    warn: LoadScope['warn'],
  ): ToolsetContents<Context> {
    const tools = new Map([[META_TOOL, meta]]);
    const records = [...on.map(([, group]) => group.tools ?? {}), ...parts.map((part) => part.tools)];
    for (const [name, each] of records.flatMap((record) => Object.entries(record))) {
      // The first keeps its name: a toolset that changes must not take over a tool that is already there.
      if (!tools.has(name)) tools.set(name, each);
      else if (tools.get(name) !== each)
        warn(`Two tools in active groups are named "${name}"; the first is used`);
    }

    const unavailable = [
      ...switchedOff(all.filter((group) => !on.includes(group))),
      ...parts.flatMap((part) => Object.entries(part.unavailable ?? {})),
    ];
    const instructions = [...on.flatMap(instructionsOf), ...parts.flatMap((part) => part.instructions ?? [])];
    return {
      tools: Object.fromEntries(tools),
      unavailable: Object.fromEntries(unavailable.filter(([name]) => !tools.has(name))),
      ...(instructions.length > 0 && { instructions: instructions.join('\n\n') }),
    };
  }

  function toolsetsOf(some: typeof all): Toolset<Context>[] {
    return [...new Set(some.flatMap(([, group]) => group.toolsets ?? []))];
  }

  return {
    name: META_TOOL,

    async load(scope) {
      const chosen = scope.state.get(STATE_KEY);
      const on = all.filter(([name, group]) =>
        Array.isArray(chosen) ? chosen.includes(name) : group.active,
      );
      const parts = await Promise.all(toolsetsOf(on).map((toolset) => loadOne(toolset, scope)));

      // Once another toolset has been seen, its tools can be named as switched off.
      const key = `${lastSeen.size} ${on.map(([name]) => name).join(' ')}`;
      const cached = cache.get(key);
      if (cached?.parts.every((part, index) => part === parts[index])) return cached.contents;

      const contents = combine(on, parts, scope.warn);
      if (cache.size >= MAX_CACHED) cache.clear();
      cache.set(key, { parts, contents });
      return contents;
    },

    async close() {
      await Promise.all(toolsetsOf(all).map(async (toolset) => toolset.close?.()));
    },
  };
}
