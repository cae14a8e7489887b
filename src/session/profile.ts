import type { AgentDefinition } from '../core/definition.ts';
import type { Middleware } from '../core/middleware.ts';
import type { Model } from '../core/model.ts';
import type { PermissionOptions } from '../core/permission.ts';
import type { Tools, Toolset } from '../core/tool.ts';
import { compilePolicy, type Policy } from '../permissions/policy.ts';
import { type Layers, layersOf } from './hooks.ts';
import { checkWorker } from './options.ts';
import { type OutputContract, outputContract } from './output.ts';

/** An agent's or a worker's definition, with what it inherits filled in. */
export interface Profile {
  definition: AgentDefinition;
  name: string;
  /** The model, then its fallbacks. */
  models: [Model, ...Model[]];
  middleware: readonly Middleware[];
  layers: Layers;
  /** Whether `reply` middleware sees each message before the model does. */
  screened: boolean;
  rules: PermissionOptions;
  policy: Policy;
  maxIterations: number;
  output: OutputContract | undefined;
  /** Of this agent and of every worker that it can start. */
  everyModel: Model[];
  everyToolset: Toolset[];
  workers: WeakMap<AgentDefinition, Profile>;
}

/** A definition and those of all the workers below it, which are checked on the way. */
export function family(definition: AgentDefinition, found = new Set<AgentDefinition>()): AgentDefinition[] {
  found.add(definition);
  for (const { delegate } of Object.values(definition.tools ?? {})) {
    if (!delegate || found.has(delegate.agent)) continue;
    checkWorker(delegate.agent);
    family(delegate.agent, found);
  }
  return [...found];
}

function modelsOf({ model, fallback = [] }: AgentDefinition): Model[] {
  return [model ?? [], fallback].flat();
}

function inherit(own: PermissionOptions = {}, above: PermissionOptions = {}): PermissionOptions {
  const join = (kind: 'allow' | 'ask' | 'deny'): string[] => [...(above[kind] ?? []), ...(own[kind] ?? [])];
  return { allow: join('allow'), ask: join('ask'), deny: join('deny'), mode: above.mode };
}

function build(definition: AgentDefinition, models: Profile['models'], parent?: Profile): Profile {
  const members = family(definition);
  const everyToolset = members.flatMap(({ toolsets = [] }) => toolsets);
  const tools: Tools = Object.assign({}, ...members.map((member) => member.tools).reverse());
  const middleware = [...new Set([...(parent?.middleware ?? []), ...(definition.middleware ?? [])])];

  const rules = inherit(definition.permissions, parent?.rules);
  // The session's mode holds for workers, except that one defined as read-only stays so.
  if (parent && definition.permissions?.mode === 'explore') rules.mode = 'explore';

  return {
    definition,
    name: definition.name ?? (parent ? 'worker' : 'agent'),
    models,
    middleware,
    layers: layersOf(middleware),
    screened: middleware.some(({ reply }) => reply),
    rules,
    policy: compilePolicy(rules, { tools, complete: !parent && everyToolset.length === 0 }),
    maxIterations: definition.maxIterations ?? 50,
    output: definition.output && outputContract(definition.output, models),
    everyModel: members.flatMap(modelsOf),
    everyToolset,
    workers: new WeakMap(),
  };
}

/** The profile of the agent itself. */
export function rootProfile(definition: AgentDefinition & { model: Model }): Profile {
  return build(definition, [definition.model, ...modelsOf(definition).slice(1)]);
}

/** The profile of a worker that `parent` starts. */
export function workerProfile(parent: Profile, definition: AgentDefinition): Profile {
  let profile = parent.workers.get(definition);
  if (!profile) {
    checkWorker(definition);
    const { model } = definition;
    profile = build(definition, model ? [model, ...modelsOf(definition).slice(1)] : parent.models, parent);
    parent.workers.set(definition, profile);
  }
  return profile;
}
