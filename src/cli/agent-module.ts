import { existsSync, realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { AgentError, messageOf } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { Agent } from '../session/agent.ts';
import type { Flags } from './flags.ts';
import { expandPath } from './places.ts';

const BUILT_IN_ONLY = [
  'model',
  'baseUrl',
  'sandbox',
  'allow',
  'ask',
  'deny',
  'mcpConfig',
  'store',
  'inspect',
] as const;

/** The agent that a user's module exports by default. */
export async function importAgent(path: string): Promise<Agent> {
  const loaded: unknown = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new AgentError('invalid_config', `Could not load ${path}: ${messageOf(error).split('\n')[0]}`);
  });
  const agent = isRecord(loaded) ? loaded.default : undefined;
  if (isRecord(agent) && typeof agent.session === 'function') return agent as unknown as Agent; // By its shape.
  throw new AgentError('invalid_config', `${path} must end with: export default createAgent({ … })`);
}

/** The real path of the module given with `--agent`. It throws for a flag that only the coding agent takes. */
export function modulePath(given: string, flags: Flags): string {
  const clash = BUILT_IN_ONLY.find((name) => flags[name] !== undefined);
  if (clash) {
    const flag = clash.replace(/[A-Z]/, '-$&').toLowerCase();
    throw new AgentError(
      'invalid_config',
      `--${flag} cannot be used with --agent: set it in the agent's module`,
    );
  }
  const path = expandPath(given);
  if (!existsSync(path)) throw new AgentError('invalid_config', `There is no module ${path}`);
  return realpathSync(path);
}
