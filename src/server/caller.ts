import { AgentError, parseOrThrow } from '../core/errors.ts';
import type { Agent } from '../session/agent.ts';
import type { Session } from '../session/api.ts';
import { Refusal } from './errors.ts';
import { checkToken, digest } from './guards.ts';
import type { Action, Settings } from './options.ts';
import { idempotencyKeySchema } from './schemas.ts';

/** The sender of one request, and what they may do. Routes reach sessions through it alone. */
export class Caller {
  readonly agent: Agent;
  readonly request: Request;
  readonly #settings: Settings;
  readonly #user: string | undefined;

  private constructor(agent: Agent, settings: Settings, request: Request, user: string | undefined) {
    this.agent = agent;
    this.request = request;
    this.#settings = settings;
    this.#user = user;
  }

  /** Rejects unless the request has the token and, where there are users, comes from one. */
  static async of(agent: Agent, settings: Settings, request: Request): Promise<Caller> {
    const { token, authenticate } = settings;
    if (token !== undefined) checkToken(request, token);
    if (!authenticate) return new Caller(agent, settings, request, undefined);

    const user = await authenticate(request);
    if (!user) throw new Refusal('unauthorized', 'The request comes from no known user');
    if (typeof user !== 'string')
      throw new AgentError('invalid_config', '`authenticate` must return a user id');
    return new Caller(agent, settings, request, user);
  }

  /** The request's `Idempotency-Key`, as the journal holds it. */
  get key(): string | undefined {
    const key = this.request.headers.get('idempotency-key');
    if (key === null) return undefined;
    return this.scoped(parseOrThrow(idempotencyKeySchema, key, 'invalid_input', 'Invalid Idempotency-Key'));
  }

  /** A key that no other user's can equal. */
  scoped(key: string): string {
    return this.#user === undefined ? key : digest(JSON.stringify([this.#user, key])).toString('base64url');
  }

  async may(action: Action, sessionId: string): Promise<boolean> {
    const { authorize } = this.#settings;
    if (!authorize) return true;
    const verdict: unknown = await authorize({ user: this.#user, sessionId, action, request: this.request });
    return verdict === true;
  }

  /** An existing session. Whoever may not use it does not learn whether it exists. */
  async open(action: Action, sessionId: string): Promise<Session> {
    const session = await this.allowed(action, sessionId);
    if (await this.#exists(sessionId)) return session;
    throw new AgentError('not_found', `There is no session "${sessionId}"`);
  }

  /** A session that may be new. `create` is never asked of one that exists, so it cannot change owners. */
  async openOrCreate(action: Action, sessionId: string): Promise<Session> {
    this.agent.session(sessionId); // Refuses a bad id before the store sees it.
    return this.allowed((await this.#exists(sessionId)) ? action : 'create', sessionId);
  }

  /** Rejects if the caller could no longer start reading the session. */
  async confirm(sessionId: string): Promise<void> {
    await (await Caller.of(this.agent, this.#settings, this.request)).open('read', sessionId);
  }

  /** True from the first accepted command on, though a worker may not have written a record yet. */
  async #exists(sessionId: string): Promise<boolean> {
    return (await this.agent.store.info(sessionId)) !== undefined;
  }

  /** The session, if the caller may do this with it. */
  async allowed(action: Action, sessionId: string): Promise<Session> {
    const session = this.agent.session(sessionId);
    if (await this.may(action, sessionId)) return session;
    throw new Refusal('forbidden', `You may not do that with session "${sessionId}"`);
  }
}
