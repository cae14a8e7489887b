import type { Subtask } from '../../core/definition.ts';
import { AgentError } from '../../core/errors.ts';
import type { ContentBlock } from '../../core/messages.ts';
import type { Tool } from '../../core/tool.ts';
import type { Call } from '../../journal/state.ts';
import type { JudgedCall } from '../../permissions/policy.ts';

/** A call that may run, with what was worked out while checking it and what it has produced so far. */
export interface PreparedCall {
  tool: Tool;
  /** As the schema yielded it. */
  input: unknown;
  judged: JudgedCall;
  /** For a delegating tool. */
  subtasks?: Subtask[];
  controller?: AbortController;
  /** Why it was aborted. */
  stopped?: 'interrupt' | 'timeout';
  /** Its `execute` has begun, and has not thrown. */
  mayHaveActed?: boolean;
  /** What a generator has yielded. */
  partial: ContentBlock[];
}

/** A call that has passed its check. */
export function preparedOf(run: { prepared: ReadonlyMap<string, PreparedCall> }, call: Call): PreparedCall {
  const prepared = run.prepared.get(call.id);
  if (!prepared) throw new AgentError('internal', `Call ${call.id} was not checked`);
  return prepared;
}
