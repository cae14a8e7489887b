import { isDeepStrictEqual } from 'node:util';
import type { Awaitable } from '../core/awaitable.ts';
import type { ToolsetContents } from '../core/tool.ts';
import { toContents } from './contents.ts';
import { McpFailure, reasonOf } from './failure.ts';
import { type Listing, readListing } from './listing.ts';
import type { Settings } from './options.ts';
import { Server } from './server.ts';
import { settlesWithin, within } from './within.ts';

const FIRST_RETRY_MS = 2000;
const LAST_RETRY_MS = 5 * 60_000;
/** Trying again would send the person to sign in again, and void the sign-in that they have begun. */
const SIGN_IN_MS = 15 * 60_000;
/** How long a step waits for a server that has failed before. The attempt goes on behind it. */
const RETRY_PATIENCE_MS = 1000;
/** Without an open connection no news of a change can arrive. */
const UNWATCHED_LIST_MS = 5 * 60_000;

type Warn = (message: string) => void;

/** The tools of one server, listed once and again only when that is due. */
export class Catalog {
  readonly #settings: Settings;
  readonly #server: Server;
  readonly #warned = new Set<string>();
  #contents: ToolsetContents = { tools: {} };
  #listing: Listing | undefined;
  /** When to list again, on the clock of `performance.now`. */
  #dueAt = 0;
  #failures = 0;
  /** What a step waits for while the list is being read. */
  #refreshing: Promise<unknown> | undefined;
  #closed = false;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#server = new Server(settings, () => {
      if (this.#failures === 0) this.#dueAt = 0;
    });
  }

  load(warn: Warn): Awaitable<ToolsetContents> {
    if (!this.#refreshing && performance.now() >= this.#dueAt) {
      const refresh = this.#refresh(warn).finally(() => (this.#refreshing = undefined));
      this.#refreshing = this.#failures === 0 ? refresh : settlesWithin(RETRY_PATIENCE_MS, refresh);
    }
    return this.#refreshing?.then(() => this.#contents) ?? this.#contents;
  }

  async finishAuth(code: string): Promise<void> {
    await this.#server.finishAuth(code);
    this.#failures = 0;
    this.#dueAt = 0;
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#server.close();
  }

  async #refresh(warn: Warn): Promise<void> {
    const { name, connectTimeoutMs } = this.#settings;
    const warnOnce: Warn = (problem) => {
      if (!this.#warned.has(problem)) warn(`MCP server "${name}": ${problem}`);
      this.#warned.add(problem);
    };

    try {
      const listing = await this.#server.use(async (connection) => {
        // Set first, so that a change announced while the pages are read is not lost.
        this.#dueAt = this.#server.keepsOpen ? Infinity : performance.now() + UNWATCHED_LIST_MS;
        return within(connectTimeoutMs, readListing(connection, warnOnce)).catch((error: unknown) => {
          connection.retire();
          throw error;
        });
      });

      this.#failures = 0;
      if (isDeepStrictEqual(listing, this.#listing)) return;
      this.#contents = await toContents(listing, this.#server, this.#settings, warnOnce);
      this.#listing = listing;
    } catch (error) {
      if (!this.#closed) this.#backOff(error, warn);
    }
  }

  #backOff(error: unknown, warn: Warn): void {
    const signingIn = error instanceof McpFailure && error.kind === 'unauthorized';
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** this.#failures, LAST_RETRY_MS);
    this.#dueAt = performance.now() + (signingIn ? SIGN_IN_MS : backoff);
    if (this.#failures++ > 0) return;

    // Known tools stay: a call reconnects by itself, and the prompt's prefix survives a short outage.
    const consequence = this.#listing ? 'keeps its last list of tools' : 'is skipped';
    warn(`MCP server "${this.#settings.name}" ${consequence} for now: ${reasonOf(error)}`);
  }
}
