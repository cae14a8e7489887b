import { z } from 'zod';
import type { AgentDefinition } from '../core/definition.ts';
import { describeEndings } from '../core/endings.ts';
import { parseOrThrow } from '../core/errors.ts';
import { MAX_DELAY_MS } from '../core/timers.ts';
import { toolResult } from '../core/tool-result.ts';
import { tool, type Tool } from '../core/tool.ts';

/** The workers' definition, and the limits on them. */
export interface SpawnWorkersOptions<Context> extends AgentDefinition<Context> {
  /** What the delegating model is told of this tool. */
  description?: string;
  /** How many workers run at once. 4 by default. */
  concurrency?: number;
  /** How many subtasks one call may have. 100 by default. */
  maxSubtasks?: number;
  /** How long each worker may run without a pause. 10 minutes by default. */
  timeoutMs?: number;
}

const count = z.int().positive();
const definitionKeys = [
  'name',
  'model',
  'fallback',
  'instructions',
  'tools',
  'toolsets',
  'permissions',
  'middleware',
  'output',
];
const optionsSchema = z.strictObject({
  ...Object.fromEntries(definitionKeys.map((key) => [key, z.unknown().optional()])),
  description: z.string().optional(),
  maxIterations: count.optional(),
  concurrency: count.optional(),
  maxSubtasks: count.optional(),
  timeoutMs: count.max(MAX_DELAY_MS).optional(),
});

const DESCRIPTION = `Hand independent subtasks to workers that run at the same time. Each starts with an empty \
conversation, so give it everything it needs. Their answers come back in order.`;

const INSTRUCTIONS =
  'You are a worker with one subtask. Do it, then answer with the result and nothing else.';

/**
 * A tool that runs subtasks in child agents. Workers have only the `tools` given here, so they can start
 * workers of their own only if one of those is another `spawnWorkers`.
 */
export function spawnWorkers<Context = unknown>(
  options: SpawnWorkersOptions<Context> = {},
): Tool<{ subtasks: { subtask: string; summary: string }[] }, Context> {
  parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid spawnWorkers options');
  const {
    description = DESCRIPTION,
    concurrency,
    maxSubtasks = 100,
    timeoutMs = 600_000,
    ...agent
  } = options;

  const subtask = z.object({
    subtask: z.string().regex(/\S/).describe('The whole task, with all that the worker needs to know.'),
    summary: z.string().describe('A label in three or four words.'),
  });

  return tool({
    description,
    inputSchema: z.object({ subtasks: z.array(subtask).min(1).max(maxSubtasks) }),
    // Delegating changes nothing by itself. Each of the workers' own calls is judged.
    readOnly: true,
    concurrencySafe: false,
    narrated: true,
    delegate: {
      agent: { instructions: INSTRUCTIONS, ...agent },
      concurrency,
      timeoutMs,
      subtasks: ({ subtasks }) => subtasks.map(({ subtask: prompt, summary }) => ({ prompt, summary })),
      report: (endings) =>
        toolResult(describeEndings(endings), { isError: endings.every(({ status }) => status !== 'done') }),
    },
  });
}
