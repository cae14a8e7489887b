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
