import { z } from 'zod';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { type McpOptions, tuningSchema } from './options.ts';
import { mcp, type McpToolset } from './toolset.ts';

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected text');

const entrySchema = tuningSchema
  .extend({
    type: z.enum(['stdio', 'http', 'streamable-http', 'streamableHttp', 'sse']),
    command: z.string(),
    args: z.array(scalar),
    env: z.record(z.string(), scalar),
    cwd: z.string(),
    url: z.string(),
    headers: z.record(z.string(), scalar),
    keepOpen: z.boolean(),
    disabled: z.boolean(),
    disabledTools: z.array(z.string()),
    // Other clients write these. Ignoring them only means that more calls ask first.
    description: z.string(),
    autoApprove: z.array(z.string()),
    alwaysAllow: z.array(z.string()),
  })
  .partial()
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), {
    error: 'expected either "command" or "url"',
  })
  .refine(({ type, url }) => type === undefined || (type === 'stdio') === (url === undefined), {
    error: 'the type "stdio" goes with "command", and every other type with "url"',
  });
type Entry = z.infer<typeof entrySchema>;

/** The value of `mcpServers` in a configuration file: servers by name. Parsing changes nothing in it. */
export const mcpServersSchema = z.record(z.string(), entrySchema);

/** Servers by name, as a configuration file holds them. */
export type McpServersConfig = z.infer<typeof mcpServersSchema>;

type Environment = Record<string, string | undefined>;

const VARIABLE = /\$\{(?:env:)?([a-z_]\w*)(?::-([^}]*))?\}/gi;

function toOptions(key: string, entry: Entry, environment: Environment): McpOptions {
  function expand(value: z.infer<typeof scalar>): string {
    return String(value).replace(VARIABLE, (_whole, variable: string, fallback?: string) => {
      const found = fallback === undefined ? environment[variable] : environment[variable] || fallback;
      if (found !== undefined) return found;
      throw new AgentError(
        'invalid_config',
        `MCP server "${key}" needs the environment variable ${variable}`,
      );
    });
  }

  function expandAll(record: Record<string, z.infer<typeof scalar>>): Record<string, string> {
    return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, expand(value)]));
  }

  const { type, command, args, env, cwd, url, headers, keepOpen, exclude = [], disabledTools = [] } = entry;
  const options = {
    ...z.object(tuningSchema.shape).parse(entry),
    name: (key.match(/[a-z\d-]+/gi) ?? []).join('_'),
    exclude: [...exclude, ...disabledTools],
    ...(command !== undefined && { command: expand(command) }),
    ...(args && { args: args.map(expand) }),
    ...(env && { env: expandAll(env) }),
    ...(cwd && { cwd: expand(cwd) }),
    ...(url !== undefined && { url: expand(url) }),
    ...(headers && { headers: expandAll(headers) }),
    ...(keepOpen !== undefined && { keepOpen }),
    ...(type && type !== 'stdio' && { transport: type === 'sse' ? 'sse' : 'http' }),
  };
  return options as McpOptions; // `mcp` refuses a mix of the two kinds.
}

/**
 * Turns parsed JSON into toolsets: either `{ "mcpServers": { … } }` or the inner object. `${NAME}` and
 * `${NAME:-default}` are read from the environment. Nothing starts until an agent needs its tools.
 */
export function mcpServers(json: unknown, { env = process.env }: { env?: Environment } = {}): McpToolset[] {
  const servers = isRecord(json) && 'mcpServers' in json ? json.mcpServers : json;
  if (isRecord(servers) && isRecord(servers.servers) && Object.values(servers.servers).every(isRecord)) {
    throw new AgentError('invalid_config', 'Invalid mcpServers: rename the key "servers" to "mcpServers"');
  }
  const entries = parseOrThrow(mcpServersSchema, servers, 'invalid_config', 'Invalid mcpServers');
  const keys = new Map<string, string>();

  return Object.entries(entries)
    .filter(([, entry]) => !entry.disabled)
    .map(([key, entry]) => {
      const options = toOptions(key, entry, env);
      const rival = keys.get(options.name);
      if (rival !== undefined) {
        const clash = `"${rival}" and "${key}" would both be called "${options.name}"`;
        throw new AgentError('invalid_config', `Invalid mcpServers: ${clash}`);
      }
      keys.set(options.name, key);
      return mcp(options);
    });
}
