import { z } from 'zod';
import { AgentError, messageOf, parseOrThrow } from '../core/errors.ts';
import { MAX_JSON_DEPTH, nestsTooDeeply } from '../core/json.ts';
import type { Caller } from './caller.ts';
import { Refusal } from './errors.ts';

/** What a route is called with. `id` is the session in its path, if it has one. */
interface Call<Query, Body> {
  caller: Caller;
  id: string;
  query: Query;
  body: Body;
}

interface Description<Query, Body, Result> {
  /** The OpenAPI operation id. */
  name: string;
  method: 'get' | 'post' | 'delete';
  path: string;
  summary: string;
  query?: z.ZodType<Query> & z.ZodObject;
  /** Request headers that it reads. */
  headers?: z.ZodObject;
  body?: z.ZodType<Body>;
  /** 202 becomes 200 when the caller waits for the outcome. */
  status?: 200 | 201 | 202;
  /** The JSON that it returns or, with `streams`, that of each event. */
  returns: z.ZodType<Result>;
  streams?: true;
}

/** One operation. Both the handler and the OpenAPI document are made from these. */
export interface Route extends Description<unknown, unknown, unknown> {
  respond(caller: Caller, id: string, query: Record<string, string>, maxBodyBytes: number): Promise<Response>;
}

const NO_QUERY = z.strictObject({});
const utf8 = new TextDecoder('utf-8', { fatal: true });

async function readBytes({ headers, body }: Request, maxBytes: number): Promise<Uint8Array> {
  function check(size: number): void {
    if (size > maxBytes) throw new Refusal('too_large', `The body is larger than ${maxBytes} bytes`);
  }
  check(Number(headers.get('content-length')));

  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the body would close the connection before the refusal is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    check((size += chunk.length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const bytes = await readBytes(request, maxBytes);
  let data: unknown;
  try {
    data = JSON.parse(utf8.decode(bytes).trim() || '{}');
  } catch (error) {
    throw new AgentError('invalid_input', `The body is not JSON: ${messageOf(error)}`);
  }
  if (nestsTooDeeply(data))
    throw new AgentError('invalid_input', `The body nests more than ${MAX_JSON_DEPTH} deep`);
  return data;
}

/** Makes a route whose query and body are checked before `handle` sees them. */
export function route<Result, Query = unknown, Body = unknown>(
  description: Description<Query, Body, Result>,
  handle: (call: Call<Query, Body>) => Promise<NoInfer<Result> | Response>,
): Route {
  const { query: querySchema = NO_QUERY, body: bodySchema, status = 200 } = description;

  return {
    ...description,
    async respond(caller, id, parameters, maxBodyBytes) {
      const given = Object.fromEntries(Object.entries(parameters).filter(([, value]) => value !== ''));
      const query = parseOrThrow<unknown>(querySchema, given, 'invalid_input', 'Invalid query');
      const body =
        bodySchema &&
        parseOrThrow(
          bodySchema,
          await readJson(caller.request, maxBodyBytes),
          'invalid_input',
          'Invalid body',
        );

      // Each is `unknown` exactly when the route has no schema for it.
      const result = await handle({ caller, id, query: query as Query, body: body as Body });
      if (result instanceof Response) return result;
      const waited = status === 202 && 'outcome' in Object(result);
      return Response.json(result, { status: waited ? 200 : status });
    },
  };
}
