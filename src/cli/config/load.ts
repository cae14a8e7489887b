import { dirname } from 'node:path';
import { AgentError, parseOrThrow } from '../../core/errors.ts';
import type { AgentFlags } from '../flags.ts';
import { readSettings } from '../json-file.ts';
import { tell } from '../output.ts';
import { expandPath, expandStore, projectConfigPath, userConfigPath } from '../places.ts';
import { askConsent, giveConsent, hasConsent, splitByRisk } from './consent.ts';
import { type Config, mergeConfig, parseConfig } from './schema.ts';

/** A file's settings, with its paths made absolute from `base`. */
async function readConfig(path: string, base: string): Promise<Config> {
  const value = await readSettings(path);
  const config = parseConfig(value === undefined ? {} : value, path);
  if (config.mcpServers) {
    const { mcpServersSchema } = await import('../../mcp/index.ts');
    parseOrThrow(mcpServersSchema, config.mcpServers, 'invalid_config', `Invalid mcpServers in ${path}`);
  }

  const expand = (each: string): string => expandPath(each, base);
  return {
    ...config,
    directories: config.directories?.map(expand),
    skills: config.skills?.map(expand),
    store: config.store && expandStore(config.store, base),
  };
}

/** The user's own settings. */
export function userConfig(): Promise<Config> {
  return readConfig(userConfigPath(), dirname(userConfigPath()));
}

/** A project's settings, whether or not the user has agreed to them. */
export async function projectConfig(
  directory: string,
): Promise<{ path: string; safe: Config; risky: Config }> {
  const path = projectConfigPath(directory);
  const config = await readConfig(path, directory);
  if (config.store) {
    throw new AgentError('invalid_config', `Invalid ${path}: "store" can be set only in ${userConfigPath()}`);
  }
  return { path, ...splitByRisk(config) };
}

async function agreedProjectConfig(directory: string, canAsk: boolean): Promise<Config> {
  const { path, safe, risky } = await projectConfig(directory);
  if (await hasConsent(path, risky)) return mergeConfig(safe, risky);
  if (canAsk && (await askConsent(path, risky))) {
    await giveConsent(path, risky);
    return mergeConfig(safe, risky);
  }

  const keys = Object.keys(risky).map((key) => (key === 'permissions' ? 'permissions that loosen' : key));
  tell(`Ignoring ${keys.join(', ')} in ${path}. To use them, read the file and run: agentchart trust`);
  return safe;
}

/** The settings that flags stand for. */
export function configOfFlags({ model, baseUrl, sandbox, mode, allow, ask, deny }: AgentFlags): Config {
  return { model, baseUrl, sandbox, permissions: { mode, allow, ask, deny } };
}

/** The settings for a folder: the user's, under the project's, under the flags. */
export async function loadConfig(directory: string, flags: AgentFlags, canAsk: boolean): Promise<Config> {
  const files = mergeConfig(await userConfig(), await agreedProjectConfig(directory, canAsk));
  return mergeConfig(files, configOfFlags(flags));
}
