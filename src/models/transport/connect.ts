import { AgentError, messageOf } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import type { Endpoint } from '../endpoint.ts';
import { type Callee, failure, ReportedError } from '../failures.ts';
import type { ModelOptions } from '../options.ts';
import { type Connection, type Receiver, sendWith } from './connection.ts';
import { sendByFetch } from './fetch.ts';
import { nodeSender } from './node-http.ts';
import { fetchIsStock } from './stock-fetch.ts';

/** The options that both SDKs' clients take. */
export interface ClientSettings {
  baseURL: string;
  apiKey: string;
  defaultQuery: Record<string, string>;
  dangerouslyAllowBrowser: boolean | undefined;
}

/** The part of an SDK that builds requests and errors. */
export interface Sdk {
  client: {
    buildRequest(options: {
      method: 'post';
      path: string;
      body: object;
      headers: Record<string, string | null>;
    }): Promise<{ url: string; req: { headers: Headers } }>;
  };
  error(status: number, body: object | undefined, text: string | undefined, headers: Headers): unknown;
}

/** One method of a user's client, such as `client.messages`. */
export interface StreamingResource {
  create(
    body: never,
    options: { signal: AbortSignal; maxRetries: number; headers?: Record<string, string> },
  ): PromiseLike<unknown>;
}

/**
 * Makes a client forget what it read from its `…_CUSTOM_HEADERS` variable, which no option of either SDK prevents.
 * If an SDK renames the field this throws, so the headers cannot leak unnoticed.
 */
export function dropCustomHeaders(client: object): void {
  Object.assign(Reflect.get(client, '_options'), { defaultHeaders: undefined });
}

/** Shorter values are placeholders such as `EMPTY`, and hiding them would garble messages. */
const MIN_SECRET_LENGTH = 6;

function calleeOf(label: string, url: string, keyAdvice: string, credentials: unknown[]): Callee {
  const secrets = credentials
    .filter((value) => typeof value === 'string')
    .map((value) => value.replace(/^(Bearer|Basic) /i, ''))
    .filter((value) => value.length >= MIN_SECRET_LENGTH);
  return { label, address: url.replace(/\?.*|(?<=\/\/)[^/]*@/g, ''), keyAdvice, secrets };
}

function credentialsIn(fields: Record<string, string> = {}): string[] {
  const entries = Object.entries(fields);
  return entries.filter(([name]) => /auth|key|token|secret|cookie/i.test(name)).map(([, value]) => value);
}

/**
 * Connects to an endpoint. The SDK builds the URL and headers once, since only the body differs between requests.
 * It is given a placeholder where there is no key, so that it does not look for one by itself.
 */
export async function connectDirectly(
  label: string,
  endpoint: Endpoint,
  path: string,
  options: ModelOptions,
  load: (settings: ClientSettings) => Promise<Sdk>,
): Promise<Connection> {
  const { url: base, apiKey, keyAdvice } = endpoint;
  if (endpoint.lacksKey) {
    throw failure(calleeOf(label, base.href, keyAdvice, []), 'authentication', `No API key. ${keyAdvice}`);
  }
  if (apiKey && 'document' in globalThis && !options.dangerouslyAllowBrowser) {
    const advice = 'Call a server of your own through baseURL, or set dangerouslyAllowBrowser';
    throw new AgentError(
      'invalid_config',
      `${label}: A web page shows its apiKey to every visitor. ${advice}.`,
    );
  }

  const defaultQuery = Object.fromEntries(base.searchParams);
  const sdk = await load({
    baseURL: base.origin + base.pathname.replace(/\/+$/, ''),
    apiKey: apiKey ?? 'none',
    defaultQuery,
    dangerouslyAllowBrowser: options.dangerouslyAllowBrowser ?? (apiKey ? undefined : true),
  });
  const { url, req } = await sdk.client
    .buildRequest({ method: 'post', path, body: {}, headers: { ...options.headers } })
    .catch((error: unknown) => {
      // The SDK's message would quote the header, which may be a credential.
      const reason = error instanceof TypeError ? 'A custom header is not valid.' : messageOf(error);
      throw new AgentError('invalid_config', `${label}: ${reason}`);
    });
  if (!apiKey && req.headers.get('authorization') === 'Bearer none') req.headers.delete('authorization');

  const target = { url, headers: Object.fromEntries(req.headers) };
  const credentials = [apiKey, ...credentialsIn(target.headers), ...credentialsIn(defaultQuery)];
  let sendByNode: Connection['send'] | undefined;

  return {
    callee: calleeOf(label, url, keyAdvice, credentials),
    send(body, receiver) {
      if (options.fetch || !fetchIsStock())
        return sendByFetch(options.fetch ?? fetch, target, body, receiver);
      sendByNode ??= nodeSender(target);
      return sendByNode(body, receiver);
    },
    sdkError({ status, body, headers }) {
      if (status === undefined || !headers) return undefined;
      const text = typeof body === 'string' ? body : undefined;
      return sdk.error(status, isRecord(body) ? body : undefined, text, headers);
    },
  };
}

/** Passes on what an SDK threw. The two SDKs' `APIError`s have the same fields. */
function relayError(error: unknown, receiver: Receiver): void {
  if (!isRecord(error)) throw error;

  if (typeof error.status === 'number') {
    receiver.refused(error.status, new Headers(error.headers instanceof Headers ? error.headers : undefined));
    receiver.text(error.error ? JSON.stringify(error.error) : messageOf(error).replace(/^\d+ /, ''));
    return;
  }
  throw error.error ? new ReportedError(error.error) : error;
}

/**
 * Connects through a user's client, by its public streaming method. A subclass may move the model into the
 * path, sign the body, renew a token or decode a binary stream, so none of its work is skipped or cached.
 */
export function connectByClient(
  label: string,
  client: { baseURL: string; apiKey?: unknown; authToken?: unknown },
  resource: StreamingResource | undefined,
  { headers }: ModelOptions,
): Connection {
  if (typeof resource?.create !== 'function') {
    throw new AgentError('invalid_config', `${label}: The client belongs to another provider's SDK.`);
  }

  return {
    // A client can renew its key, so the secrets are read when they are needed.
    get callee() {
      const credentials = [client.apiKey, client.authToken, ...credentialsIn(headers)];
      return calleeOf(label, client.baseURL, "Check the client's credentials.", credentials);
    },
    send: (body, receiver) =>
      sendWith(receiver, async (signal) => {
        try {
          // The body is ours, and asks for a stream; the SDKs' overloads cannot see that.
          const params = JSON.parse(new TextDecoder().decode(body)) as never;
          const events = await resource.create(params, { signal, maxRetries: 0, headers });
          for await (const event of events as AsyncIterable<unknown>) receiver.event(event);
        } catch (error) {
          relayError(error, receiver);
        }
      }),
  };
}
