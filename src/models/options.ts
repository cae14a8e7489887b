import { z } from 'zod';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import { functionSchema } from '../core/function-schema.ts';
import { isRecord } from '../core/json.ts';
import { MAX_DELAY_MS } from '../core/timers.ts';

/** What every adapter takes. */
export interface ModelOptions<Client = unknown> {
  /** By default the provider's `…_BASE_URL` variable, or else its own API. */
  baseURL?: string;
  /** By default the provider's `…_API_KEY` variable, which goes only to that provider. */
  apiKey?: string;
  /** Added to every request. */
  headers?: Record<string, string>;
  /** Sends the requests in place of the built-in transport. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** A ready SDK client, such as one for Azure, Bedrock or Vertex. It brings its own URL, key and `fetch`. */
  client?: Client;
  /** The name in events and errors. Reasoning is replayed only to the same provider name and model id. */
  provider?: string;
  /** In tokens. The default is a cautious guess from the model's id. */
  contextWindow?: number;
  /** The most tokens in one response. */
  maxTokens?: number;
  /** How long a response may go without a real event (5 minutes). Keep-alives do not count. */
  idleTimeoutMs?: number;
  /** The longest response, in characters of event stream (128 million). */
  maxResponseSize?: number;
  /** Whether the server can hold the answer to a schema while tools are on offer. */
  nativeOutput?: boolean;
  /** With false, each image is replaced by a note. */
  images?: boolean;
  /** With false, nothing is sent to help the provider's prompt cache. */
  cache?: boolean;
  /** Extra fields of the request. They replace the adapter's own, except `tools`, which are added. */
  body?: Record<string, unknown>;
  /** Allows a key to be used in a web page, where every visitor can read it. */
  dangerouslyAllowBrowser?: boolean;
}

const RESERVED_FIELDS = ['model', 'messages', 'input', 'stream'];

const count = z.int().positive();

const commonShape = {
  baseURL: z.string(),
  apiKey: z.string(),
  headers: z.record(
    z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
    z.string().regex(/^[\t\x20-\x7e]*$/, 'expected one line of ASCII'),
  ),
  fetch: functionSchema(),
  client: z.custom(isRecord, 'expected an SDK client'),
  provider: z.string().min(1),
  contextWindow: count,
  maxTokens: count,
  idleTimeoutMs: count.max(MAX_DELAY_MS),
  maxResponseSize: count,
  nativeOutput: z.boolean(),
  images: z.boolean(),
  cache: z.boolean(),
  body: z
    .looseObject({ tools: z.array(z.unknown()).optional() })
    .refine(
      (body) => !RESERVED_FIELDS.some((field) => field in body),
      `the adapter sets ${RESERVED_FIELDS.join(', ')}`,
    ),
  dangerouslyAllowBrowser: z.boolean(),
};

/** A check of one adapter's arguments. It throws `invalid_config` for anything misspelt or out of range. */
export function optionsChecker(ownShape: z.ZodRawShape): (modelId: string, options: ModelOptions) => void {
  const schema = z.strictObject({ ...commonShape, ...ownShape }).partial();

  return (modelId, options) => {
    if (typeof modelId !== 'string' || !modelId.trim()) {
      throw new AgentError('invalid_config', "A model adapter's first argument is the model's id, as text");
    }
    const what = `Invalid options for the model ${modelId}`;
    parseOrThrow(schema, options, 'invalid_config', what);

    const clash = (['baseURL', 'apiKey', 'fetch'] as const).find((name) => options[name] !== undefined);
    if (options.client && clash) {
      throw new AgentError('invalid_config', `${what}: with a client, set ${clash} on the client itself`);
    }
  };
}
