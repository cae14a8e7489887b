import type { Hook, HookScope } from '../core/middleware.ts';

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
  return hook(
    input,
    (changed = input) => throughHooks(hooks.slice(index + 1), scope, changed, core),
    scope(),
  );
}
