import type { Subtask } from '../../core/definition.ts';
import type { ContentBlock } from '../../core/messages.ts';
import type { Tool } from '../../core/tool.ts';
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
  /** What a generator has yielded. */
  partial: ContentBlock[];
}
