import type { ServerResponse } from 'node:http';
import { Rejection, type Frames, type Wire } from './wire.ts';

/** A fault in place of a response. */
export type HttpFault =
  /** An error in the provider's own form. `retryAfter` is in seconds, or an HTTP date. */
  | { type: 'status'; status: number; message?: string; code?: string; retryAfter?: number | string }
  /** A proxy's error page, with status 502 unless another is given. */
  | { type: 'html'; status?: number };

/** A fault in a response's stream. `after` counts events; by default half of the content arrives first. */
export type StreamFault =
  /** The body ends cleanly, too soon. */
  | { type: 'close'; after?: number }
  /** The socket is destroyed. */
  | { type: 'drop'; after?: number }
  /** Only keep-alives follow, until the client gives up. */
  | { type: 'stall'; after?: number }
  /** The provider's error event follows. */
  | { type: 'error'; after?: number; message?: string }
  /** The whole response arrives, a byte at a time. */
  | { type: 'split' };

/** Something that goes wrong with one request. */
export type Fault = HttpFault | StreamFault;

const KEEP_ALIVE_MS = 20;

/** Answers with an error in the wire's own form. */
export function sendError(response: ServerResponse, wire: Wire, error: Rejection): void {
  response.writeHead(error.status, { 'content-type': 'application/json' });
  response.end(JSON.stringify(wire.errorBody(error)));
}

/** Answers with a fault and no stream. */
export function sendHttpFault(response: ServerResponse, wire: Wire, fault: HttpFault): void {
  if (fault.type === 'html') {
    const { status = 502 } = fault;
    response.writeHead(status, { 'content-type': 'text/html' });
    response.end(`<!doctype html>\n<html>\n<body><h1>Error ${status}</h1></body>\n</html>\n`);
    return;
  }

  const { status, message = `The request failed with status ${status}`, code, retryAfter } = fault;
  if (retryAfter !== undefined) response.setHeader('retry-after', retryAfter);
  sendError(response, wire, new Rejection(message, status, code));
}

function write(response: ServerResponse, data: string | Uint8Array): Promise<void> {
  return new Promise((resolve) => response.write(data, () => setImmediate(resolve)));
}

/** Streams a response, whole or with a fault. */
export async function sendStream(
  response: ServerResponse,
  wire: Wire,
  { content, end }: Frames,
  fault: StreamFault | undefined,
): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });

  if (!fault || fault.type === 'split') {
    const whole = content.join('') + end.join('');
    if (!fault) return void response.end(whole);

    for (const byte of new TextEncoder().encode(whole)) {
      if (response.destroyed) return;
      await write(response, Uint8Array.of(byte));
    }
    return void response.end();
  }

  response.flushHeaders();
  await write(response, content.slice(0, fault.after ?? Math.ceil(content.length / 2)).join(''));
  if (response.destroyed) return;

  if (fault.type === 'close') response.end();
  else if (fault.type === 'drop') response.destroy();
  else if (fault.type === 'error') response.end(wire.errorFrame(fault.message ?? 'The server is overloaded'));
  else {
    const timer = setInterval(() => response.write(wire.keepAlive), KEEP_ALIVE_MS);
    response.once('close', () => clearInterval(timer));
  }
}
