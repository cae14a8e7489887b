import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { MAX_DELAY_MS } from '../core/timers.ts';
import type { OAuthClientProvider } from './sdk.ts';

interface CommonOptions {
  /** Its tools are called `mcp__name__tool`. Up to 32 letters, digits, `-` and single inner `_`. */
  name: string;
  /** Offer only these tools, by the server's own names. */
  include?: readonly string[];
  /** Never offer these tools, by the server's own names. */
  exclude?: readonly string[];
  /** Whether tools that the server marks `readOnlyHint` run unasked and side by side. True by default. */
  trustReadOnlyHint?: boolean;
  /** Whether the server's own instructions join the system prompt. True by default. */
  instructions?: boolean;
  /** How long a call may go without progress or a result. 60 seconds by default. */
  timeoutMs?: number;
  /** How long a call may take in all, a person's answers aside. 30 minutes by default. */
  totalTimeoutMs?: number;
  /** How long connecting may take, and then listing the tools. 30 seconds by default. */
  connectTimeoutMs?: number;
}

/** A server that runs as a child process. */
export interface McpStdioOptions extends CommonOptions {
  command: string;
  args?: readonly string[];
  /** Added to a few harmless variables such as `PATH` and `HOME`. Nothing else is inherited. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

/** A server behind a URL. */
export interface McpHttpOptions extends CommonOptions {
  url: string | URL;
  headers?: Record<string, string>;
  /** The MCP SDK's OAuth provider. */
  authProvider?: OAuthClientProvider;
  /** Streamable HTTP, or the older SSE. By default `sse` for a path that ends in `/sse`. */
  transport?: 'http' | 'sse';
  /** With false, every call has a connection and a server session of its own. True by default. */
  keepOpen?: boolean;
}

/** The options of `mcp`. */
export type McpOptions = McpStdioOptions | McpHttpOptions;

const duration = z.number().positive().max(MAX_DELAY_MS);

/** The options that every kind of server has, and that JSON can hold. */
export const tuningSchema = z
  .strictObject({
    include: z.array(z.string()),
    exclude: z.array(z.string()),
    trustReadOnlyHint: z.boolean(),
    instructions: z.boolean(),
    timeoutMs: duration,
    totalTimeoutMs: duration,
    connectTimeoutMs: duration,
  })
  .partial();

const commonSchema = tuningSchema.extend({
  // With `__` inside or `_` at the end, one server's tool could be mistaken for another's.
  name: z
    .string()
    .max(32)
    .regex(/^[a-z\d-]+(_[a-z\d-]+)*$/i, 'expected letters, digits, "-" and single "_" between them'),
});

const stdioSchema = commonSchema.extend({
  command: z.string('expected a command, or else a url').min(1),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string().optional()).optional(),
  cwd: z.string().optional(),
});

// Checked here because `fetch` would quote a bad URL or header, secret and all, in its error.
const httpSchema = commonSchema.extend({
  url: z.coerce
    .string()
    .pipe(z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }))
    .transform((url) => new URL(url))
    .refine((url) => !url.username && !url.password, 'credentials belong in headers, not in the URL'),
  headers: z
    .record(
      z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
      z.string().regex(/^[\t\x20-\x7e\x80-\xff]*$/, 'expected one line of Latin-1 text'),
    )
    .optional(),
  authProvider: z
    .custom<OAuthClientProvider>(
      (value) => isRecord(value) && typeof value.tokens === 'function',
      'expected an OAuthClientProvider',
    )
    .optional(),
  transport: z.enum(['http', 'sse']).optional(),
  keepOpen: z.boolean().optional(),
});

const DEFAULTS = { timeoutMs: 60_000, totalTimeoutMs: 30 * 60_000, connectTimeoutMs: 30_000 };

/** Checked options of a child process. */
export type StdioSettings = z.infer<typeof stdioSchema> & typeof DEFAULTS;
/** Checked options of a remote server. */
export type HttpSettings = z.infer<typeof httpSchema> & typeof DEFAULTS;
/** Checked options. */
export type Settings = StdioSettings | HttpSettings;

/** Checks the options and fills in the time limits. Throws `invalid_config`. */
export function toSettings(options: McpOptions): Settings {
  const given: Record<string, unknown> = isRecord(options) ? options : {};
  const what = `Invalid MCP server${typeof given.name === 'string' ? ` ${JSON.stringify(given.name)}` : ''}`;
  const kind: z.ZodType<z.infer<typeof stdioSchema | typeof httpSchema>> =
    'url' in given ? httpSchema : stdioSchema;
  const schema = kind.refine(
    ({ include, exclude }) => !include?.some((name) => exclude?.includes(name)),
    'a tool is in both include and exclude',
  );

  const parsed = parseOrThrow(schema, options, 'invalid_config', what);
  const timeoutMs = parsed.timeoutMs ?? DEFAULTS.timeoutMs;
  return {
    ...parsed,
    timeoutMs,
    totalTimeoutMs: parsed.totalTimeoutMs ?? Math.max(timeoutMs, DEFAULTS.totalTimeoutMs),
    connectTimeoutMs: parsed.connectTimeoutMs ?? DEFAULTS.connectTimeoutMs,
  };
}
