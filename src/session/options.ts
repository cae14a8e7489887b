import type { InspectionEvent, Observer } from 'xstate';
import { z } from 'zod';
import type { Awaitable } from '../core/awaitable.ts';
import type { AgentDefinition } from '../core/definition.ts';
import { parseOrThrow } from '../core/errors.ts';
import { functionSchema } from '../core/function-schema.ts';
import { isRecord } from '../core/json.ts';
import type { Model } from '../core/model.ts';
import { permissionModeSchema } from '../core/permission.ts';
import { isSchema, type Schema } from '../core/schema.ts';
import type { Store } from '../core/store.ts';
import { MAX_DELAY_MS } from '../core/timers.ts';
import { TOOL_NAME } from '../core/tool.ts';

/** Money for a million tokens, in any one currency. Cache prices default to `input`. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheCreation?: number;
}

/** What one reply may spend, workers included, before it is wrapped up. It is checked between steps. */
export interface Budget {
  tokens?: number;
  /** In the currency of `prices`. */
  cost?: number;
  /** For every model, or by model id. */
  prices?: Prices | Record<string, Prices>;
  /** Time spent running; pauses do not count. */
  timeMs?: number;
}

/** Keeps the whole of a result that was too long for the model. */
export interface Offloader {
  save(id: string, text: string): Awaitable<void>;
  load(id: string): Awaitable<string | undefined>;
}

/** The options of `createAgent`. */
export interface AgentOptions<
  Context = undefined,
  OutputSchema extends Schema = Schema,
> extends AgentDefinition<NoInfer<Context>> {
  model: Model;
  output?: OutputSchema;
  /** In memory by default. */
  store?: Store;
  /** Builds the value that tools, approval functions and instructions get. It is never stored. */
  context?: (sessionId: string) => Awaitable<Context>;
  /** How long a dead process keeps a session from others. 15 seconds by default. */
  leaseMs?: number;
  /** Attempts on each model (4), and the first (500 ms) and longest (60 s) wait between them. */
  retry?: { attempts?: number; baseDelayMs?: number; maxDelayMs?: number };
  budget?: Budget;
  /** The share of the window at which to compact (0.8), and the share to keep as it is (0.1). */
  compaction?: { threshold?: number; keep?: number };
  /** A longer result keeps its head and tail. By default a quarter of the window, at most 50,000. */
  maxResultTokens?: number;
  /** By default the journal keeps long results. */
  offloader?: Offloader;
  /** How many calls of one batch run at once. 10 by default. */
  maxConcurrency?: number;
  /** How long an aborted tool may take to finish with its real result. 1 second by default. */
  graceMs?: number;
  /** Writes the `description` and `headsUp` of approval requests. It never decides anything. */
  describer?: Model;
  /** With `workers`, this process only posts commands and follows; `agentchart/worker` runs them. */
  execution?: 'local' | 'workers';
  /** Any XState inspector. It sees states and ids, never messages or tool input. */
  inspect?: Observer<InspectionEvent> | ((event: InspectionEvent) => void);
  /** Told of trouble that does not stop a run. `console.warn` by default. */
  onWarning?: (message: string) => void;
}

function having(method: string, what: string): z.ZodType {
  return z.custom((value) => isRecord(value) && typeof value[method] === 'function', `expected ${what}`);
}

const callback = functionSchema();
const schema = z.custom(isSchema, 'expected a schema, such as z.object({ … }) or { type: "object", … }');
const count = z.int().positive();
const model = having('generate', 'a model, such as anthropic("claude-sonnet-5-6")').pipe(
  z.object({ provider: z.string(), id: z.string(), contextWindow: z.number().positive() }),
);
const duration = z.number().nonnegative().max(MAX_DELAY_MS);
const share = z.number().gt(0).max(1);
const rules = z.array(z.string()).optional();
const price = z.number().nonnegative();
const prices = z.strictObject({
  input: price,
  output: price,
  cacheRead: price.optional(),
  cacheCreation: price.optional(),
});

/** Strict, because a misspelt `execute` or `approval` would silently change what a tool does. */
export const toolSchema = z
  .strictObject({
    jsonSchema: schema,
    readOnly: z.boolean(),
    readOnlyHint: z.boolean(),
    idempotent: z.boolean(),
    concurrencySafe: z.boolean(),
    narrated: z.boolean(),
    timeoutMs: duration.positive(),
    approval: z.union([z.enum(['always', 'never']), callback], 'expected "always", "never" or a function'),
    subjects: callback,
    preview: callback,
    execute: callback,
    question: callback,
    delegate: having('subtasks', 'a delegation'),
  })
  .partial()
  .extend({ description: z.string(), inputSchema: schema });

const hooks = [
  'message',
  'reply',
  'modelCall',
  'permission',
  'tool',
  'compaction',
  'instructions',
  'hint',
] as const;

const optionsSchema = z
  .strictObject({
    name: z.string(),
    model,
    fallback: z.union([model, z.array(model)]),
    instructions: z.union([z.string(), callback]),
    tools: z.record(z.string().regex(TOOL_NAME), toolSchema, {
      error: ({ code }) =>
        code === 'invalid_key' ? 'a tool name is 1 to 64 letters, digits, "_" or "-"' : undefined,
    }),
    toolsets: z.array(having('load', 'a toolset, such as mcp({ … })')).superRefine((toolsets, context) => {
      // While one was down, its rules and pending approvals would apply to the other's tools.
      const names = toolsets.flatMap((toolset) => (isRecord(toolset) && toolset.name) || []);
      const twice = names.find((name, index) => names.indexOf(name) !== index);
      if (twice) context.addIssue(`two toolsets are named ${JSON.stringify(twice)}`);
    }),
    permissions: z.strictObject({
      mode: permissionModeSchema.optional(),
      allow: rules,
      ask: rules,
      deny: rules,
    }),
    middleware: z.array(z.partialRecord(z.enum(hooks), callback.optional())),
    maxIterations: count,
    output: schema,
    store: having('append', 'a store, such as sqliteStore("agent.db")'),
    context: callback,
    leaseMs: duration.positive(),
    retry: z.strictObject({ attempts: count, baseDelayMs: duration, maxDelayMs: duration }).partial(),
    budget: z
      .strictObject({
        tokens: count,
        cost: price,
        prices: prices.or(z.record(z.string(), prices)),
        timeMs: price,
      })
      .partial()
      .refine((budget) => budget.cost === undefined || budget.prices, 'a cost needs prices'),
    compaction: z.strictObject({ threshold: share, keep: share }).partial(),
    maxResultTokens: count,
    offloader: having('save', 'an offloader'),
    maxConcurrency: count,
    graceMs: duration,
    describer: model,
    execution: z.enum(['local', 'workers']),
    inspect: z.union([callback, having('next', 'an XState inspector')]),
    onWarning: callback,
  })
  .partial();

const agentSchema = optionsSchema.extend({ model });

/** Throws `invalid_config`, naming the option, for anything misspelt or out of range. */
export function checkOptions(options: unknown): void {
  parseOrThrow(agentSchema, options, 'invalid_config', 'Invalid agent options');
}

/** The same for a worker's definition, which may leave the model to its parent. */
export function checkWorker(definition: unknown): void {
  parseOrThrow(optionsSchema, definition, 'invalid_config', 'Invalid worker definition');
}
