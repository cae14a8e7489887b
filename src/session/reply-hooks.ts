import { z } from 'zod';
import { deferred, type Deferred } from '../core/awaitable.ts';
import { parseOrThrow } from '../core/errors.ts';
import { contentBlockSchema, toBlocks } from '../core/messages.ts';
import type { Hook, HookScope, Middleware, ReplyInput } from '../core/middleware.ts';
import type { Outcome } from '../core/outcome.ts';
import { NO_USAGE } from '../core/usage.ts';
import { throughHooks } from './hooks.ts';

const roundSchema = z.object({
  message: z.union([z.string().transform(toBlocks), z.array(contentBlockSchema)]).optional(),
});

/** What the `reply` hooks did next: asked for a round of work, returned, or threw. */
export type ReplyHookStep = { round: ReplyInput } | { returned: Outcome } | { threw: unknown };

/**
 * The `reply` hooks as a coroutine. They wrap a stretch that the chart runs, so their `next` only waits: the
 * chart goes on when it is called, and hands back the outcome at the pause or end.
 */
export class ReplyHooks {
  readonly #graceMs: number;
  #step: Deferred<ReplyHookStep> = deferred();
  #round: Deferred<Outcome> | undefined;
  #last: Outcome | undefined;
  /** Set while the chart waits for the hooks to return. */
  #leaving: { timer?: ReturnType<typeof setTimeout> } | undefined;

  constructor(graceMs: number) {
    this.#graceMs = graceMs;
  }

  /** Runs the hooks up to their first `next`. */
  enter(middleware: readonly Middleware[], scope: HookScope, input: ReplyInput): Promise<ReplyHookStep> {
    const hooks = middleware.flatMap(({ reply }): Hook<ReplyInput, Outcome, unknown>[] =>
      reply ? [async (...args) => ({ usage: NO_USAGE, ...(await reply(...args)) })] : [],
    );
    const first = this.#step.promise;
    const next = async (given: ReplyInput): Promise<Outcome> => {
      if (this.#last) return this.#last;
      const round = parseOrThrow(
        roundSchema,
        given,
        'invalid_config',
        'Reply middleware passed on no valid message',
      );
      this.#round ??= deferred();
      this.#step.resolve({ round });
      return this.#round.promise;
    };

    throughHooks(hooks, () => scope, input, next).then(
      (returned) => this.#step.resolve({ returned }),
      (threw: unknown) => this.#step.resolve({ threw }),
    );
    return first;
  }

  /** Hands back an outcome. After a `last` one, `next` starts no further round. */
  async leave(outcome: Outcome, { last }: { last: boolean }): Promise<ReplyHookStep | undefined> {
    const round = this.#round;
    this.#round = undefined;
    if (last || !round) this.#last = outcome;
    if (!round) return undefined;

    this.#step = deferred();
    round.resolve(outcome);
    this.#leaving = {};
    if (outcome.status === 'interrupted') this.hurry();

    const step = await this.#step.promise;
    clearTimeout(this.#leaving.timer);
    this.#leaving = undefined;
    return step;
  }

  /** Hooks that the chart waits for get the grace to return, so that they cannot hold up an interrupt. */
  hurry(): void {
    if (!this.#leaving) return;
    const threw = new Error('Reply middleware did not return after an interrupt');
    this.#leaving.timer ??= setTimeout(() => this.#step.resolve({ threw }), this.#graceMs);
  }
}
