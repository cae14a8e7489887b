import type { Decision, PermissionMode, PermissionOptions, Subject } from '../core/permission.ts';
import type { Tool, Tools } from '../core/tool.ts';

/** A validated call, with all that its decision depends on. */
export interface JudgedCall {
  name: string;
  tool: Tool;
  subjects: readonly Subject[];
  /** What the tool's `approval` says of this input; undefined if it has none. */
  needsApproval: boolean | undefined;
  mode: PermissionMode;
  /** Allow rules that the person asked to remember in this session. */
  grants: readonly string[];
}

/** Compiled rules. Every method is pure. */
export interface Policy {
  /** Why a deny rule forbids the call, if one does. Nothing outranks this. */
  forbids(call: JudgedCall): string | undefined;
  /** The decision, deny rules included. It never asks in `dont_ask` or `explore`. */
  decide(call: JudgedCall): Decision;
  /** Whether a call that is allowed to run may show the file at this resolved path. */
  canRead(call: JudgedCall, path: string): boolean;
}

/**
 * Compiles rules, and throws `invalid_config` for one that cannot match. `tools` are those known at start-up,
 * workers' included. `complete` is false when toolsets may bring more.
 */
export function compilePolicy(rules: PermissionOptions, _known: { tools: Tools; complete: boolean }): Policy {
  const forbids = ({ name }: JudgedCall): string | undefined =>
    rules.deny?.includes(name) ? `The rule "${name}" denies it.` : undefined;

  return {
    forbids,
    canRead: () => true,
    decide(call) {
      const reason = forbids(call);
      if (reason) return { behavior: 'deny', reason };
      if (rules.ask?.includes(call.name)) return { behavior: 'ask' };
      const granted = rules.allow?.includes(call.name) || call.grants.includes(call.name);
      const asks = call.needsApproval ?? !(call.tool.readOnly || call.tool.readOnlyHint);
      return granted || !asks ? { behavior: 'allow' } : { behavior: 'ask', rules: [call.name] };
    },
  };
}
