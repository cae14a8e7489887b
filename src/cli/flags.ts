import type { PermissionMode } from '../core/permission.ts';

/** The flags that shape the coding agent. A session remembers them. */
export interface AgentFlags {
  model?: string;
  baseUrl?: string;
  mode?: PermissionMode;
  sandbox?: boolean;
  allow?: string[];
  ask?: string[];
  deny?: string[];
  mcpConfig?: string[];
}

/** Every flag that more than one command takes. */
export interface Flags extends AgentFlags {
  store?: string;
  agent?: string;
  inspect?: boolean;
  here?: boolean;
  json?: boolean;
  print?: boolean;
  quiet?: boolean;
}

/** What a command is run with. `stop` aborts when the process should end. */
export type Invocation<Own = object> = Flags & Own & { stop: AbortSignal };

/** A command's flags over those that a session remembers. Rules and servers add up. */
export function flagsOver(remembered: AgentFlags, given: AgentFlags): AgentFlags {
  const { model = remembered.model, mode = remembered.mode, sandbox = remembered.sandbox } = given;
  const baseUrl = given.baseUrl ?? (model === remembered.model ? remembered.baseUrl : undefined);
  const [allow, ask, deny, mcpConfig] = (['allow', 'ask', 'deny', 'mcpConfig'] as const).map((name) => [
    ...new Set([...(remembered[name] ?? []), ...(given[name] ?? [])]),
  ]);
  return { model, baseUrl, mode, sandbox, allow, ask, deny, mcpConfig };
}
