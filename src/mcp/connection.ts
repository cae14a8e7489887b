import { deferred } from '../core/awaitable.ts';
import { isRecord } from '../core/json.ts';
import { MAX_DELAY_MS } from '../core/timers.ts';
import { type Caller, Callers } from './callers.ts';
import { type FailureKind, McpFailure, reasonOf } from './failure.ts';
import { HttpTransport } from './http-transport.ts';
import { limitedFetch, OVERSIZE } from './message-limit.ts';
import type { HttpSettings, Settings } from './options.ts';
import * as sdk from './sdk.ts';
import { StdioTransport } from './stdio-transport.ts';
import { settlesWithin, within } from './within.ts';

/** A call as the server gets it. */
export interface CallRequest {
  name: string;
  arguments: unknown;
  /** The tool runs only as an MCP task. */
  asTask: boolean;
}

/** Time limits are kept by the callers, who know when a person is being asked. */
const UNTIMED = { timeout: MAX_DELAY_MS };
const PING_MS = 5000;
const REQUEST_TIMEOUT = -32001;
const NEVER_CONNECTED = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT']);

/** The transport for a URL. */
export function remoteTransport(
  settings: HttpSettings,
  onOversize = (): void => {},
): HttpTransport | sdk.SSEClientTransport {
  const {
    url,
    headers,
    authProvider,
    transport = /\/sse\/?$/.test(url.pathname) ? 'sse' : 'http',
  } = settings;
  const options = { authProvider, requestInit: { headers }, fetch: limitedFetch(onOversize) };
  return transport === 'sse' ? new sdk.SSEClientTransport(url, options) : new HttpTransport(url, options);
}

function kindOfTransportError(error: unknown): FailureKind {
  if (error instanceof sdk.UnauthorizedError) return 'unauthorized';
  if (!(error instanceof Error)) return 'unknown';
  if (isRecord(error.cause) && NEVER_CONNECTED.has(String(error.cause.code))) return 'stale';

  // The SSE transport gives the status in its message alone.
  const posted = /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(error.message);
  const status = error instanceof sdk.StreamableHTTPError ? Number(error.code) : Number(posted?.[1]);
  // The protocol asks for a 404, but many servers answer an unknown session with a 400.
  if (status === 404 || (status === 400 && /session/i.test(error.message))) return 'stale';
  return status >= 400 && status < 500 && status !== 408 ? 'rejected' : 'unknown';
}

function describe(error: unknown): string {
  if (error instanceof sdk.UnauthorizedError) return 'it needs authorization';
  if (error instanceof sdk.StreamableHTTPError) return `${reasonOf(error)} (HTTP ${error.code})`;
  const data = error instanceof sdk.McpError && error.data ? ` ${JSON.stringify(error.data)}` : '';
  return reasonOf(error) + data.slice(0, 2000);
}

/** One session with a server. Everything that it throws is an `McpFailure`. */
export class Connection {
  readonly transport: StdioTransport | HttpTransport | sdk.SSEClientTransport;
  /** Resolves once it is closed and nothing of it is left. */
  readonly closed: Promise<void>;
  /** False once new requests should go to a new connection. */
  usable = true;

  readonly #settings: Settings;
  readonly #callers: Callers;
  readonly #ended = deferred();
  readonly #client = new sdk.Client(
    { name: 'agentchart', version: '0.1.0' },
    { capabilities: { elicitation: { form: {}, url: {} } } },
  );
  #over = false;
  #oversize = false;
  /** A call was given up, and the server may be stuck in it. */
  #suspect = false;
  #requests = 0;

  constructor(settings: Settings, onToolsChanged: () => void) {
    const transport =
      'url' in settings ? remoteTransport(settings, () => this.#cutOff()) : new StdioTransport(settings);
    const callers = new Callers(settings.timeoutMs);
    const client = this.#client;
    this.transport = transport;
    this.closed = this.#ended.promise.then(() => transport.close());
    this.#settings = settings;
    this.#callers = callers;

    client.onclose = () => void this.close();
    client.onerror = (error) => {
      // Left alone, the event source would reconnect into a session that was never initialised.
      if (error instanceof sdk.SseError && client.getServerVersion()) void this.close();
    };
    if (transport instanceof HttpTransport) transport.ondeaf = () => this.retire();

    client.setNotificationHandler(sdk.ToolListChangedNotificationSchema, onToolsChanged);
    client.setNotificationHandler(sdk.ProgressNotificationSchema, ({ params }) => {
      const count = params.total === undefined ? `${params.progress}` : `${params.progress}/${params.total}`;
      callers.byToken(params.progressToken)?.progress(params.message ?? count);
    });
    client.setNotificationHandler(sdk.TaskStatusNotificationSchema, ({ params }) => {
      callers.byTask(params.taskId)?.progress(params.statusMessage ?? params.status);
    });
    client.setRequestHandler(sdk.ElicitRequestSchema, ({ params }, { requestId, signal }) => {
      const origin = transport instanceof HttpTransport ? transport.takeOrigin(requestId) : undefined;
      const caller = origin === undefined ? callers.sole() : callers.byToken(origin);
      if (!caller) throw new Error('The client cannot tell which call this question belongs to');
      return caller.elicit(params, signal);
    });
  }

  /** The server's advice on using its tools. */
  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  /** Starts the server or reaches it. On failure it closes itself. */
  async open(): Promise<void> {
    const closedEarly = this.#ended.promise.then(() => Promise.reject(new Error('the connection closed')));
    try {
      const connected = Promise.race([this.#client.connect(this.transport, UNTIMED), closedEarly]);
      await within(this.#settings.connectTimeoutMs, connected);
    } catch (cause) {
      void this.close();
      const kind = cause instanceof sdk.UnauthorizedError ? 'unauthorized' : 'rejected';
      throw new McpFailure(kind, this.#exitReason() ?? describe(cause), { cause });
    }
  }

  /** After a call was given up, makes sure that the server still answers. Even an error is an answer. */
  async check(): Promise<void> {
    if (!this.#suspect) return;
    if (await settlesWithin(PING_MS, this.#client.ping())) {
      this.#suspect = false;
      return;
    }
    this.retire();
    throw new McpFailure('stale', 'it has stopped answering');
  }

  /** One page of tools, unchecked: the SDK would refuse the whole page for one bad tool. */
  async listTools(cursor: string | undefined): Promise<unknown> {
    if (!this.#client.getServerCapabilities()?.tools) return { tools: [] };
    const request = { method: 'tools/list', params: cursor === undefined ? {} : { cursor } };
    const timeout = this.#settings.connectTimeoutMs;
    return this.#attempt(() => this.#client.request(request, sdk.ResultSchema, { timeout }));
  }

  /** Sends a call once, and returns its result unchecked. */
  async call({ asTask, ...params }: CallRequest, caller: Caller): Promise<unknown> {
    const entry = this.#callers.add(caller);
    const _meta = { progressToken: entry.token };
    const options = { ...UNTIMED, signal: caller.signal };
    const client = this.#client;

    try {
      const call = { method: 'tools/call', params: { ...params, _meta } };
      if (!asTask) return await this.#attempt(() => client.request(call, sdk.ResultSchema, options));

      const create = (): Promise<{ task: { taskId: string } }> =>
        client.request(call, sdk.CreateTaskResultSchema, { ...options, task: {} });
      const { taskId } = (await this.#attempt(create)).task;
      entry.taskId = taskId;

      const result = { method: 'tasks/result', params: { taskId, _meta } };
      return await this.#attempt(() => client.request(result, sdk.ResultSchema, options)).catch(
        (cause: unknown) => {
          const cancel = { method: 'tasks/cancel', params: { taskId } };
          client.request(cancel, sdk.ResultSchema).catch(() => {});
          throw new McpFailure('unknown', reasonOf(cause), { cause });
        },
      );
    } finally {
      this.#callers.remove(entry);
      this.#suspect ||= caller.signal.aborted;
    }
  }

  /** Takes no new work, and closes when what is running has finished. */
  retire(): void {
    this.usable = false;
    if (this.#requests === 0) void this.close();
  }

  /** Fails what is running, and ends the session or the process. */
  close(): Promise<void> {
    this.usable = false;
    this.#over = true;
    this.#ended.resolve();
    return this.closed;
  }

  /** The whole session ends, or the SDK would resume the stream and fetch the same message again. */
  #cutOff(): void {
    this.#oversize = true;
    void this.close();
  }

  #exitReason(): string | undefined {
    if (this.#oversize) return OVERSIZE;
    return this.transport instanceof StdioTransport ? this.transport.failure : undefined;
  }

  async #attempt<T>(send: () => Promise<T>): Promise<T> {
    if (this.#over) throw new McpFailure('stale', this.#exitReason() ?? 'the connection closed');

    this.#requests++;
    try {
      return await send();
    } catch (cause) {
      if (this.#over)
        throw new McpFailure('unknown', this.#exitReason() ?? 'the connection closed', { cause });
      if (cause instanceof sdk.McpError) {
        // A gateway says this when the server behind it went silent or away.
        const lost = cause.code === REQUEST_TIMEOUT || cause.message.endsWith('Connection closed');
        throw new McpFailure(lost ? 'unknown' : 'rejected', describe(cause), { cause });
      }

      const kind = kindOfTransportError(cause);
      if (kind !== 'rejected') this.usable = false;
      throw new McpFailure(kind, describe(cause), { cause });
    } finally {
      this.#requests--;
      if (!this.usable) this.retire();
    }
  }
}
