import { deferred } from '../core/awaitable.ts';
import { isEventStream } from './message-limit.ts';
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
  type Transport,
} from './sdk.ts';
import { settlesWithin } from './within.ts';

type Fetch = NonNullable<StreamableHTTPClientTransportOptions['fetch']>;

const GOODBYE_MS = 2000;
/** A server ends a stream soon after its response. Cutting it sooner would waste the socket. */
const LINGER_MS = 500;

/** The SDK has no error code for this. */
function gaveUpResuming(error: Error): boolean {
  return error.message.startsWith('Maximum reconnection attempts');
}

/** A `fetch` that tells when an event stream has ended, for any reason, and has been read to its end. */
function watchingStreams(send: Fetch, onEnd: () => void): Fetch {
  return async (url, init) => {
    const response = await send(url, init);
    if (!response.ok || !isEventStream(response) || !response.body) return response;

    const { readable, writable } = new TransformStream();
    const ended = (): unknown => setImmediate(onEnd);
    response.body.pipeTo(writable).then(ended, ended);
    return new Response(readable, response);
  };
}

/**
 * Streamable HTTP in which every request has an SDK transport of its own, in the shared session. The SDK mixes
 * all streams, and so cannot tell which call a question belongs to, nor which call a broken stream has lost.
 */
export class HttpTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  /** The server's notifications no longer arrive. */
  ondeaf?: () => void;

  readonly #url: URL;
  readonly #options: StreamableHTTPClientTransportOptions;
  readonly #main: StreamableHTTPClientTransport;
  readonly #lanes = new Map<RequestId, StreamableHTTPClientTransport>();
  readonly #origins = new Map<RequestId, RequestId>();
  #closing: Promise<void> | undefined;

  constructor(url: URL, options: StreamableHTTPClientTransportOptions) {
    this.#url = url;
    this.#options = options;
    this.#main = new StreamableHTTPClientTransport(url, options);
    this.#main.onmessage = (message) => this.onmessage?.(message);
    this.#main.onerror = (error) => {
      if (gaveUpResuming(error)) this.ondeaf?.();
    };
  }

  start(): Promise<void> {
    return this.#main.start();
  }

  setProtocolVersion(version: string): void {
    this.#main.setProtocolVersion(version);
  }

  finishAuth(code: string): Promise<void> {
    return this.#main.finishAuth(code);
  }

  /** The progress token of the call on whose stream the server sent this question. It can be read once. */
  takeOrigin(question: RequestId): RequestId | undefined {
    const token = this.#origins.get(question);
    this.#origins.delete(question);
    return token;
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!('method' in message)) return this.#main.send(message);
    if ('id' in message && message.method !== 'initialize') return this.#request(message);

    try {
      await this.#main.send(message);
    } finally {
      if (message.method === 'notifications/cancelled') this.#endLane(Number(message.params?.requestId));
    }
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = settlesWithin(GOODBYE_MS, this.#main.terminateSession()).then(() => this.#main.close());
      for (const id of this.#lanes.keys()) this.#endLane(id);
      this.onclose?.();
    }
    return this.#closing;
  }

  #endLane(id: RequestId): void {
    void this.#lanes.get(id)?.close();
    this.#lanes.delete(id);
  }

  /** Rejects, and so fails the request, once its response can no longer arrive. */
  async #request(request: JSONRPCRequest): Promise<void> {
    const answered = deferred();
    const lose = (): void => answered.reject(new Error('the connection broke'));
    const token = request.params?._meta?.progressToken;
    let resumable = false;

    const lane = new StreamableHTTPClientTransport(this.#url, {
      ...this.#options,
      sessionId: this.#main.sessionId,
      fetch: watchingStreams(this.#options.fetch ?? fetch, () => resumable || lose()),
    });
    if (this.#main.protocolVersion) lane.setProtocolVersion(this.#main.protocolVersion);
    lane.onclose = answered.resolve;
    lane.onerror = (error) => {
      if (gaveUpResuming(error)) lose();
    };
    lane.onmessage = (message) => {
      if (!('method' in message)) answered.resolve();
      else if ('id' in message && message.method === 'elicitation/create' && token !== undefined) {
        this.#origins.set(message.id, token);
      }
      this.onmessage?.(message);
    };

    this.#lanes.set(request.id, lane);
    try {
      await lane.start();
      await lane.send(request, { onresumptiontoken: () => (resumable = true) });
      await answered.promise;
    } finally {
      setTimeout(() => this.#endLane(request.id), LINGER_MS).unref();
    }
  }
}
