import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { AgentError, messageOf } from '../core/errors.ts';

/** How long responses that are under way get to finish when the server closes. */
const CLOSE_GRACE_MS = 1000;
const REACHED_AT: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/** An address as it stands in a URL. */
export function urlHost(address: string): string {
  return isIPv6(address) ? `[${address}]` : address.toLowerCase();
}

/** The adapter's own loop keeps a promise for every chunk until the response ends, and a stream may last days. */
async function relayStream(body: ReadableStream<Uint8Array>, outgoing: ServerResponse): Promise<void> {
  const reader = body.getReader();
  let wake = (): void => {};
  const leave = (): void => {
    reader.cancel().catch(() => {});
    wake();
  };
  outgoing.on('drain', () => wake()).on('close', leave);
  reader.closed.catch(() => outgoing.destroy());
  if (outgoing.destroyed) leave();

  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    if (!outgoing.write(chunk.value) && !outgoing.destroyed)
      await new Promise<void>((resolve) => (wake = resolve));
  }
  outgoing.end();
}

/** Serves a fetch handler on Node's HTTP server. */
export async function listen(
  fetch: (request: Request) => Response | Promise<Response>,
  { host, port }: { host: string; port: number },
): Promise<{ url: string; close(): Promise<void> }> {
  const respond = getRequestListener(
    async (request, bindings) => {
      const response = await fetch(request);
      const { body, headers, status } = response;
      if (!body || headers.get('content-type') !== 'text/event-stream') return response;

      const outgoing = bindings.outgoing as ServerResponse; // This is not an HTTP/2 server.
      relayStream(body, outgoing.writeHead(status, Object.fromEntries(headers))).catch(() =>
        outgoing.destroy(),
      );
      return RESPONSE_ALREADY_SENT;
    },
    // Left to itself, the adapter replaces the global Request and Response of the whole process.
    { overrideGlobalObjects: false },
  );
  const server = createServer((request, response) => void respond(request, response));

  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (cause) {
    throw new AgentError('invalid_config', `Could not start the server: ${messageOf(cause)}`, { cause });
  }

  async function shut(): Promise<void> {
    const closed = once(server.close(), 'close');
    const idle = setInterval(() => server.closeIdleConnections(), 10);
    const overdue = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
    await closed;
    clearInterval(idle);
    clearTimeout(overdue);
  }

  const bound = server.address() as AddressInfo; // It listens on TCP.
  let closing: Promise<void> | undefined;
  return {
    url: `http://${urlHost(REACHED_AT[host] ?? host)}:${bound.port}`,
    close: () => (closing ??= shut()),
  };
}
