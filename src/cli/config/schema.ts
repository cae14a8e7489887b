import { z } from 'zod';
import { parseOrThrow } from '../../core/errors.ts';
import { permissionModeSchema } from '../../core/permission.ts';

const text = z.string().trim().min(1);
const list = z.array(text);
/** "C:\temp\new" is valid JSON, for a text with a tab and a line break. */
const pathText = z
  .string()
  .regex(/^\P{Cc}*$/u, 'has a control character. In a path, write each backslash twice')
  .pipe(text);

/** An object that names a key which it does not know, and lists those that it does. */
function settings<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<Partial<z.infer<z.ZodObject<Shape>>>> {
  return z
    .strictObject(shape, {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `unknown key "${issue.keys.join('", "')}". The keys are ${Object.keys(shape).join(', ')}`
          : undefined,
    })
    .partial() as never; // A generic shape hides what `partial` yields.
}

const configSchema = settings({
  model: text,
  baseUrl: text,
  contextWindow: z.int().positive(),
  fallback: list,
  describer: text,
  instructions: z.string(),
  maxIterations: z.int().positive(),
  permissions: settings({ mode: permissionModeSchema, allow: list, ask: list, deny: list }),
  sandbox: z.union(
    [z.boolean(), settings({ allowedDomains: list })],
    'expected true, false or { "allowedDomains": […] }',
  ),
  directories: z.array(pathText),
  skills: z.array(pathText),
  // Checked by the MCP client, which is loaded only when there are servers.
  mcpServers: z.record(z.string(), z.unknown()),
  store: pathText,
});

/** The contents of a configuration file. */
export type Config = z.infer<typeof configSchema>;

/** Checks a configuration file's value. */
export function parseConfig(value: unknown, path: string): Config {
  return parseOrThrow(configSchema, value, 'invalid_config', `Invalid ${path}`);
}

/** Lays one configuration over another. Rules, folders, servers and instructions add up. */
export function mergeConfig(under: Config, over: Config): Config {
  const given = Object.entries(over).filter(([, value]) => value !== undefined);
  const both = (pick: (config: Config) => string[] | undefined): string[] => [
    ...new Set([under, over].flatMap((config) => pick(config) ?? [])),
  ];

  return {
    ...under,
    // These describe one model, and must not follow another.
    ...(over.model &&
      over.model !== under.model &&
      under.model && { baseUrl: undefined, contextWindow: undefined }),
    ...Object.fromEntries(given),
    sandbox: over.sandbox === true ? under.sandbox || true : (over.sandbox ?? under.sandbox),
    instructions: [under.instructions, over.instructions].filter(Boolean).join('\n\n'),
    directories: both((config) => config.directories),
    skills: both((config) => config.skills),
    mcpServers: { ...under.mcpServers, ...over.mcpServers },
    permissions: {
      mode: over.permissions?.mode ?? under.permissions?.mode,
      allow: both((config) => config.permissions?.allow),
      ask: both((config) => config.permissions?.ask),
      deny: both((config) => config.permissions?.deny),
    },
  };
}
