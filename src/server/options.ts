import { z } from 'zod';
import { functionSchema } from '../core/function-schema.ts';
import type { Awaitable } from '../core/awaitable.ts';

/**
 * What a request wants to do with a session. `answer` settles pending requests; `write` is any other command.
 * `fork` takes a copy, with the session's permission mode, grants and waiting approvals.
 */
export type Action = 'create' | 'read' | 'write' | 'answer' | 'fork' | 'delete';

/** What `authorize` is asked. */
export interface Access {
  /** From `authenticate`. Undefined when the server has only a token. */
  user: string | undefined;
  sessionId: string;
  action: Action;
  request: Request;
}

/** The options of `createHandler`. It needs `token`, `authenticate` or both. */
export interface HandlerOptions {
  /** What every request must carry as `Authorization: Bearer`. */
  token?: string;
  /** Names the user behind a request. Returning nothing is a 401. */
  authenticate?: (request: Request) => Awaitable<string | null | undefined>;
  /** Only `true` allows. `create` is asked before a new session is stored, which is when to note its owner. */
  authorize?: (access: Access) => Awaitable<boolean>;
  /** The prefix before `/api`, if the app that mounts the handler leaves it in the URL. */
  basePath?: string;
  /** Host names to answer to, besides loopback. `*` is any. */
  allowedHosts?: string[];
  /** Origins whose pages may call the server, besides its own. They get CORS headers. */
  allowedOrigins?: string[];
  /** 10 MiB by default. */
  maxBodyBytes?: number;
  /** How many event streams may be open at once. 10,000 by default. */
  maxStreams?: number;
  /** How often an event stream gets a comment, and its access is checked again. 15 seconds by default. */
  keepAliveMs?: number;
  /** Ends every event stream when it aborts. Runs go on. */
  signal?: AbortSignal;
  /** Told of failures whose details clients do not get. `console.warn` by default. */
  onWarning?: (message: string) => void;
}

/** The options of `serve`. */
export interface ServeOptions extends Omit<HandlerOptions, 'basePath' | 'signal'> {
  /** A free one by default. */
  port?: number;
  /** 127.0.0.1 by default. */
  host?: string;
  /** Whether to serve the studio at `/`, or the folder of another page to serve there. True by default. */
  studio?: boolean | string;
  /** How often to look for sessions that a crash left running, or false for never. Every second by default. */
  recoverMs?: number | false;
}

/** The host name in a `Host` header, in lower case and without its port. */
export function hostnameOf(host: string): string | undefined {
  return /^(\[[\da-f:.]+\]|[\w.-]+)(:\d*)?$/i.exec(host)?.[1]?.toLowerCase();
}

const interval = z.number().min(10).max(3_600_000);

const hostSchema = z
  .string()
  .toLowerCase()
  .refine((host) => host === '*' || hostnameOf(host) === host, 'expected a host name with no scheme or port');

const originSchema = z
  .url({ protocol: /^https?$/, error: 'expected an origin, such as https://app.example.com' })
  .transform((url) => new URL(url).origin);

/** A secret that fits in an `Authorization` header and a URL fragment. */
export const tokenSchema = z.string().regex(/^[!-~]+$/, 'expected visible ASCII characters, without spaces');

/** Checks `HandlerOptions` and fills in the defaults. */
export const handlerOptionsSchema = z.strictObject({
  token: tokenSchema.optional(),
  authenticate: functionSchema<HandlerOptions['authenticate']>().optional(),
  authorize: functionSchema<HandlerOptions['authorize']>().optional(),
  basePath: z.string().startsWith('/').default('/'),
  allowedHosts: z.array(hostSchema).default([]),
  allowedOrigins: z.array(originSchema).default([]),
  maxBodyBytes: z
    .int()
    .positive()
    .default(10 * 1024 * 1024),
  maxStreams: z.int().positive().default(10_000),
  keepAliveMs: interval.default(15_000),
  signal: z.instanceof(AbortSignal).optional(),
  onWarning: functionSchema<(message: string) => void>().default(
    () => (message: string) => console.warn(`agentchart server: ${message}`),
  ),
});

/** A handler's options with their defaults. */
export type Settings = z.output<typeof handlerOptionsSchema>;

/** A TCP port. With 0 the system picks a free one. */
export const portSchema = z.int().min(0).max(65_535).default(0);

/** Checks `ServeOptions` and fills in the defaults. */
export const serveOptionsSchema = handlerOptionsSchema.omit({ basePath: true, signal: true }).extend({
  port: portSchema,
  host: z.string().min(1).default('127.0.0.1'),
  studio: z.union([z.boolean(), z.string().min(1)]).default(true),
  recoverMs: z.union([interval, z.literal(false)]).default(1000),
});
