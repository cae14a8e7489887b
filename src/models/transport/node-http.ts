import type { Agent, ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import type { Readable, Transform } from 'node:stream';
import type { Cancel, Receiver, Target } from './connection.ts';
import { afterReads } from './after-reads.ts';

const MAX_REDIRECTS = 20;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** Any other header may be a credential, so it does not follow a redirect to another origin. */
const PUBLIC_HEADERS = new Set(['accept', 'content-type', 'user-agent', 'anthropic-version']);

/** Long enough to outlast most tool calls. A server's shorter `Keep-Alive` hint is obeyed. */
const IDLE_SOCKET_MS = 30_000;

/** What `fetch` allows for connecting, TLS included. */
const CONNECT_TIMEOUT_MS = 10_000;

type Open = (body: Uint8Array | undefined, pooled: boolean) => ClientRequest;

const agents = new Map<string, Agent>();

/** Without this, a host that drops packets would hold up a retry or a fallback for minutes. */
function limitConnecting(request: ClientRequest): void {
  const giveUp = (): unknown => request.destroy(new Error(`no connection in ${CONNECT_TIMEOUT_MS / 1000} s`));
  const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
  const stop = (): void => clearTimeout(timer);

  const connected = request.protocol === 'https:' ? 'secureConnect' : 'connect';
  request.on('socket', (socket) => socket.once(connected, stop)).on('close', stop);
}

/** Opens requests to one URL. Everything that does not depend on the body is worked out once. */
function opener({ url: address, headers }: Target): Open {
  const url = new URL(address);
  const http =
    url.protocol === 'https:'
      ? process.getBuiltinModule('node:https')
      : process.getBuiltinModule('node:http');

  const agent = agents.get(url.protocol) ?? new http.Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });
  agents.set(url.protocol, agent);

  const host = url.hostname.replace(/^\[|\]$/g, '');
  const path = url.pathname + url.search;
  const { protocol, port } = url;
  const list = Object.entries({ ...headers, host: url.host }).flat();

  return (body, pooled) => {
    const options: RequestOptions = {
      agent: pooled && agent,
      protocol,
      host,
      port,
      path,
      method: body ? 'POST' : 'GET',
      // A flat list is written as it is; an object would be copied header by header.
      headers: body ? [...list, 'content-length', String(body.length)] : list,
    };
    const request = http.request(options);
    if (!request.reusedSocket) limitConnecting(request);
    return request;
  };
}

function redirected(from: Target, location: string): Target {
  const url = new URL(location, from.url);
  if (url.origin === new URL(from.url).origin) return { url: url.href, headers: from.headers };

  const headers = Object.entries(from.headers).filter(([name]) => PUBLIC_HEADERS.has(name));
  return { url: url.href, headers: Object.fromEntries(headers) };
}

function decompressor(encoding: string): Transform | undefined {
  const zlib = process.getBuiltinModule('node:zlib');
  if (encoding === 'gzip' || encoding === 'x-gzip') return zlib.createGunzip();
  if (encoding === 'deflate') return zlib.createInflate();
  return encoding === 'br' ? zlib.createBrotliDecompress() : undefined;
}

function deliver(response: IncomingMessage, receiver: Receiver): void {
  const { statusCode = 0, headers } = response;
  if (statusCode >= 300) {
    const entries = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
    receiver.refused(statusCode, new Headers(entries));
  }

  const fail = (error: Error): void => receiver.fail(error);
  response.on('error', fail);

  const encoding = headers['content-encoding'];
  const inflated = encoding ? decompressor(encoding.toLowerCase()) : undefined;
  const body: Readable = inflated ? response.pipe(inflated).on('error', fail) : response;
  if (inflated) response.on('close', () => response.complete || inflated.destroy());

  body.setEncoding('utf8');
  body.on('data', (piece: string) => receiver.text(piece));
  body.on('end', () => afterReads(() => receiver.end()));
}

/** The server had closed a pooled socket before the request reached it. llama.cpp does after every stream. */
function wasStale(request: ClientRequest, { code }: NodeJS.ErrnoException): boolean {
  return request.reusedSocket && (code === 'ECONNRESET' || code === 'EPIPE');
}

/** Sends requests over kept-alive `node:http` sockets, at a fraction of the CPU of `fetch` and web streams. */
export function nodeSender(first: Target): (body: Uint8Array, receiver: Receiver) => Cancel {
  const openFirst = opener(first);

  return (firstBody, receiver) => {
    /** The request whose outcome matters. There is none once it has been cancelled. */
    let live: ClientRequest | undefined;

    function send(target: Target, body: Uint8Array | undefined, redirects: number, pooled = true): void {
      const request = (target === first ? openFirst : opener(target))(body, pooled);
      let answered = false;
      live = request;

      request.on('error', (error) => {
        if (request !== live) return;
        if (!answered && wasStale(request, error)) send(target, body, redirects, false);
        else receiver.fail(error);
      });

      request.on('response', (response) => {
        const { statusCode = 0, headers } = response;
        answered = true;
        if (!REDIRECTS.has(statusCode) || !headers.location) {
          // The body is as large as the history, and is not needed while the response streams.
          body = undefined;
          return deliver(response, receiver);
        }

        request.destroy();
        try {
          if (redirects === MAX_REDIRECTS) throw new Error('too many redirects');
          send(redirected(target, headers.location), statusCode >= 307 ? body : undefined, redirects + 1);
        } catch (error) {
          receiver.fail(error);
        }
      });
      request.end(body);
    }

    try {
      send(first, firstBody, 0);
    } catch (error) {
      queueMicrotask(() => receiver.fail(error));
    }

    return () => {
      live?.destroy();
      live = undefined;
    };
  };
}
