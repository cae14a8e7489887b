import { AgentError, messageOf } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import { readSettings } from '../json-file.ts';
import { giveConsent, hasConsent } from './consent.ts';

type Servers = Record<string, unknown>;

async function serversIn(path: string): Promise<Servers> {
  const json = await readSettings(path);
  if (json === undefined) throw new AgentError('invalid_config', `There is no file ${path}`);

  const { mcpServers } = await import('../../mcp/index.ts');
  try {
    mcpServers(json);
  } catch (error) {
    throw new AgentError('invalid_config', `${path}: ${messageOf(error)}`);
  }
  const servers = isRecord(json) && 'mcpServers' in json ? json.mcpServers : json;
  return isRecord(servers) ? servers : {};
}

/**
 * The servers in a session's `--mcp-config` files. Naming a file is consent to it as it is now. One that is only
 * remembered must be unchanged, since it can have any name, and so the agent may have edited it unasked.
 */
export async function serversInFiles(paths: readonly string[], named: readonly string[]): Promise<Servers> {
  const all: Servers = {};
  for (const path of paths) {
    const settings = { mcpServers: await serversIn(path) };
    // A project's configuration file may be named too, and has a consent of its own.
    const key = `--mcp-config ${path}`;

    if (named.includes(path)) await giveConsent(key, settings);
    else if (!(await hasConsent(key, settings))) {
      throw new AgentError(
        'invalid_config',
        `The servers in ${path} have changed. Read it, then add: ${key}`,
      );
    }
    Object.assign(all, settings.mcpServers);
  }
  return all;
}
