import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';

function ours(variable: string, windowsVariable: string, fallback: string): string {
  const given = process.env[variable] || (process.platform === 'win32' && process.env[windowsVariable]);
  return join(given && isAbsolute(given) ? given : join(homedir(), fallback), 'agentchart');
}

/** A path in the folder for what the command remembers. */
export function statePath(...names: string[]): string {
  return join(ours('XDG_STATE_HOME', 'LOCALAPPDATA', '.local/state'), ...names);
}

/** The file in a state folder that belongs to `key`, which may be any text. */
export function stateFileFor(folder: string, key: string): string {
  return statePath(folder, `${createHash('sha256').update(key).digest('hex')}.json`);
}

/** The user's own configuration file. */
export function userConfigPath(): string {
  return join(ours('XDG_CONFIG_HOME', 'APPDATA', '.config'), 'config.json');
}

/** A project's configuration file. */
export function projectConfigPath(directory: string): string {
  return join(directory, '.agentchart', 'config.json');
}

/** The folders that decide what the command may do in `directory`. The served demonstration works inside one. */
export function settingsFolders(directory: string): string[] {
  const folders = [dirname(projectConfigPath(directory)), dirname(userConfigPath()), statePath()];
  return folders.filter((folder) => !`${directory}${sep}`.startsWith(`${folder}${sep}`));
}

/** An absolute path for one that may be relative to `base` or start with `~`. */
export function expandPath(path: string, base = '.'): string {
  return resolve(base, path.replace(/^~(?=$|[/\\])/, homedir));
}

/** The same for a store, which may be a URL instead. */
export function expandStore(location: string, base?: string): string {
  return location.includes('://') ? location : expandPath(location, base);
}
