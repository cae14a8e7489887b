import { AgentError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { Connection } from './connection.ts';
import { McpFailure, reasonOf } from './failure.ts';
import type { Settings } from './options.ts';

interface Opening {
  connection: Connection;
  opened: Promise<void>;
}

/** Lends out connections to one server: the same one while it works, or a new one for every use. */
export class Server {
  /** Whether one connection serves all calls, and so can bring news of changed tools. */
  readonly keepsOpen: boolean;

  readonly #settings: Settings;
  readonly #onToolsChanged: () => void;
  readonly #connections = new Set<Connection>();
  #shared: Opening | undefined;
  /** Its transport knows where the server said to sign in. */
  #unauthorized: Connection | undefined;
  #closed = false;

  constructor(settings: Settings, onToolsChanged: () => void) {
    this.keepsOpen = !('url' in settings) || settings.keepOpen !== false;
    this.#settings = settings;
    this.#onToolsChanged = this.keepsOpen ? onToolsChanged : () => {};
  }

  /** Runs work on a connection. It runs a second time only if the first is known not to have been served. */
  async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    try {
      return await this.#useOnce(work);
    } catch (error) {
      if (error instanceof McpFailure && error.kind === 'stale') return this.#useOnce(work);
      throw error;
    }
  }

  /** Trades an OAuth authorization code for tokens, which the provider keeps. */
  async finishAuth(code: string): Promise<void> {
    const settings = this.#settings;
    if (!('url' in settings) || !settings.authProvider) {
      throw new AgentError('invalid_config', `MCP server "${settings.name}" has no authProvider`);
    }

    const { remoteTransport } = await import('./connection.ts');
    const refused = this.#unauthorized?.transport;
    const transport = refused && 'finishAuth' in refused ? refused : remoteTransport(settings);
    await transport.finishAuth(code).catch((cause: unknown) => {
      const oauthCode = isRecord(cause) && typeof cause.errorCode === 'string' ? cause.errorCode : '';
      const reason = `${oauthCode} ${reasonOf(cause)}`.trim();
      throw new AgentError(
        'authentication',
        `Could not sign in to MCP server "${settings.name}": ${reason}`,
        { cause },
      );
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#connections].map((connection) => connection.close()));
  }

  async #useOnce<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const { connection, opened } = await this.#acquire();
    try {
      await opened;
      await connection.check();
      return await work(connection);
    } catch (error) {
      if (error instanceof McpFailure && error.kind === 'unauthorized') this.#unauthorized = connection;
      throw error;
    } finally {
      if (!this.keepsOpen) void connection.close();
    }
  }

  async #acquire(): Promise<Opening> {
    if (this.#shared?.connection.usable) return this.#shared;

    const { Connection } = await import('./connection.ts');
    if (this.#closed) throw new McpFailure('rejected', 'it was closed');
    if (this.#shared?.connection.usable) return this.#shared;

    const connection = new Connection(this.#settings, this.#onToolsChanged);
    this.#connections.add(connection);
    void connection.closed.then(() => this.#connections.delete(connection));

    // A server that was restarted may have other tools.
    const opened = this.#shared ? connection.open().then(this.#onToolsChanged) : connection.open();
    if (this.keepsOpen) this.#shared = { connection, opened };
    return { connection, opened };
  }
}
