import { AgentError } from '../core/errors.ts';
import type { Model } from '../core/model.ts';
import type { PermissionMode } from '../core/permission.ts';
import type { Store } from '../core/store.ts';
import type { Usage } from '../core/usage.ts';
import { memoryStore } from '../journal/memory-store.ts';
import type { AgentOptions, Budget, Prices } from './options.ts';
import { type Profile, rootProfile } from './profile.ts';

/** A session that is being run here, as far as closing the agent is concerned. */
export interface Closable {
  close(drain: boolean): Promise<void>;
}

/** One agent's options with their defaults, and what it is running. */
export interface Engine extends Pick<
  AgentOptions<unknown>,
  'offloader' | 'describer' | 'inspect' | 'maxResultTokens'
> {
  store: Store;
  profile: Profile;
  mode: PermissionMode;
  leaseMs: number;
  graceMs: number;
  maxConcurrency: number;
  retry: Required<NonNullable<AgentOptions['retry']>>;
  compaction: Required<NonNullable<AgentOptions['compaction']>>;
  budget: Budget;
  /** False when workers run the sessions. */
  runsLocally: boolean;
  context: (sessionId: string) => unknown;
  warn: (message: string) => void;
  active: Set<Closable>;
  /** What ends each reader of events, and each run that is followed from here. */
  followers: Set<() => void>;
  closed: boolean;
}

/** The refusal of an agent that has been closed. */
export function closedError(): AgentError {
  return new AgentError('closed', 'The agent is closed');
}

function pricesFor({ prices }: Budget, model: Model): Prices | undefined {
  if (!prices || typeof prices.input === 'number') return prices as Prices | undefined;
  return (prices as Record<string, Prices>)[model.id];
}

/** What a response cost, if the user gave prices. */
export function costOf({ budget }: Engine, model: Model, usage: Usage): number | undefined {
  const prices = pricesFor(budget, model);
  if (!prices) return undefined;

  const read = usage.cacheReadTokens ?? 0;
  const created = usage.cacheCreationTokens ?? 0;
  const perMillion =
    ((usage.inputTokens ?? 0) - read - created) * prices.input +
    read * (prices.cacheRead ?? prices.input) +
    created * (prices.cacheCreation ?? prices.input) +
    (usage.outputTokens ?? 0) * prices.output;
  return perMillion / 1_000_000;
}

/** Fills in the defaults, and checks what the options' schema cannot. */
export function createEngine(options: AgentOptions<unknown>): Engine {
  const { retry, compaction, budget = {}, offloader, describer, inspect, maxResultTokens } = options;
  const profile = rootProfile(options);

  const unpriced = [...profile.everyModel, describer].find((model) => model && !pricesFor(budget, model));
  if (budget.cost !== undefined && unpriced) {
    throw new AgentError('invalid_config', `budget.prices has no entry for the model "${unpriced.id}"`);
  }

  return {
    store: options.store ?? memoryStore(),
    profile,
    mode: options.permissions?.mode ?? 'default',
    leaseMs: options.leaseMs ?? 15_000,
    graceMs: options.graceMs ?? 1000,
    maxConcurrency: options.maxConcurrency ?? 10,
    retry: {
      attempts: retry?.attempts ?? 4,
      baseDelayMs: retry?.baseDelayMs ?? 500,
      maxDelayMs: retry?.maxDelayMs ?? 60_000,
    },
    compaction: { threshold: compaction?.threshold ?? 0.8, keep: compaction?.keep ?? 0.1 },
    budget,
    offloader,
    describer,
    inspect,
    maxResultTokens,
    runsLocally: options.execution !== 'workers',
    context: options.context ?? (() => undefined),
    warn: options.onWarning ?? ((message) => console.warn(`agentchart: ${message}`)),
    active: new Set(),
    followers: new Set(),
    closed: false,
  };
}
