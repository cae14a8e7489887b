import { AgentError } from '../core/errors.ts';
import type { Hook, HookScope, Middleware } from '../core/middleware.ts';

type OnionName = 'modelCall' | 'permission' | 'tool' | 'compaction';

/** The hooks around each kind of step, the first outermost. */
export type Layers = { [Name in OnionName]: NonNullable<Middleware[Name]>[] };

function returning<Input, Result>(
  name: OnionName,
  hook: Hook<Input, Result, unknown> | undefined,
): Hook<Input, Result, unknown>[] {
  if (!hook) return [];
  return [
    async (...args) => {
      const result = await hook(...args);
      if (result === undefined) throw new AgentError('invalid_config', `A ${name} hook returned nothing`);
      return result;
    },
  ];
}

/** Sorts middleware by step. A hook that forgets to return then fails by name. */
export function layersOf(middleware: readonly Middleware[]): Layers {
  return {
    modelCall: middleware.flatMap(({ modelCall }) => returning('modelCall', modelCall)),
    permission: middleware.flatMap(({ permission }) => returning('permission', permission)),
    tool: middleware.flatMap(({ tool }) => returning('tool', tool)),
    compaction: middleware.flatMap(({ compaction }) => returning('compaction', compaction)),
  };
}

/** Runs `core` inside the hooks, the first outermost. */
export function throughHooks<Input, Result>(
  hooks: readonly Hook<Input, Result, unknown>[],
  scope: () => HookScope,
  input: Input,
  core: (input: Input) => Promise<Result>,
): Promise<Result> {
  const outermost = hooks.reduceRight(
    (next: typeof core, hook) => async (given: Input) =>
      hook(given, (changed = given) => next(changed), scope()),
    core,
  );
  return outermost(input);
}
