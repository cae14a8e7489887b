import { deferred, type Deferred } from '../core/awaitable.ts';
import type { Hook, HookScope, ReplyInput } from '../core/middleware.ts';
import type { Outcome } from '../core/outcome.ts';

/** Runs `core` inside the hooks, the first outermost. */
export async function throughHooks<Input, Result>(
  hooks: readonly (Hook<Input, Result, unknown> | undefined)[],
  scope: () => HookScope,
  input: Input,
  core: (input: Input) => Promise<Result>,
): Promise<Result> {
  const index = hooks.findIndex(Boolean);
  const hook = hooks[index];
  if (!hook) return core(input);
  return hook(input, (changed) => throughHooks(hooks.slice(index + 1), scope, changed, core), scope());
}

/** What the `reply` hooks did next: asked for a round of work, returned, or threw. */
export type ReplyHookStep = { round: ReplyInput } | { returned: Outcome } | { threw: unknown };

/**
 * The `reply` hooks as a coroutine. They wrap a stretch that the chart runs, so their `next` only waits: the
 * chart goes on when it is called, and hands back the outcome at the pause or end.
 */
export class ReplyHooks {
  #step: Deferred<ReplyHookStep> = deferred();
  #round: Deferred<Outcome> | undefined;
  #last: Outcome | undefined;

  /** Runs the hooks up to their first `next`. */
  enter(
    hooks: readonly (Hook<ReplyInput, Outcome, unknown> | undefined)[],
    scope: HookScope,
    input: ReplyInput,
  ): Promise<ReplyHookStep> {
    const first = this.#step.promise;
    const next = async (round: ReplyInput): Promise<Outcome> => {
      if (this.#last) return this.#last;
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
    return this.#step.promise;
  }
}
