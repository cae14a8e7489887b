import { AgentError } from '../core/errors.ts';
import type { Store } from '../core/store.ts';
import { type Flags, flagsOver } from './flags.ts';
import type { Host } from './host.ts';
import type { Origin } from './origins.ts';

/** A new session's id: short enough to type, and never starting like a flag. */
export function newSessionId(): string {
  return crypto.randomUUID().replaceAll('-', '').slice(0, 12);
}

/** The id of the stored session that has, or alone starts with, the text that a person typed. */
export async function findSession(store: Store, typed: string): Promise<string> {
  if (typed && (await store.info(typed))?.position) return typed;

  const recent = typed ? await store.list({ limit: 1000 }) : [];
  const [match, rival] = recent.filter(({ id }) => id.startsWith(typed));
  if (!match) throw new AgentError('not_found', `There is no session "${typed}". See: agentchart sessions`);
  if (rival) throw new AgentError('invalid_input', `"${typed}" could be ${match.id} or ${rival.id}`);
  return match.id;
}

/** The session of this folder that was updated last. */
export async function latestSession(host: Host): Promise<string> {
  const { directory } = host.here;
  const store = await host.store();
  const [latest] = await host.origins.list(store, { limit: 1 }, (origin) => origin?.directory === directory);
  if (!latest) throw new AgentError('not_found', `There is no session to continue in ${directory}`);
  return latest.id;
}

/** A stored session, with the folder and flags under which it is to run. */
export async function locate(
  host: Host,
  typed: string,
  flags: Flags,
): Promise<{ id: string; origin: Origin }> {
  // A module may fix its folder when it is loaded, which opening its store does.
  const early = flags.agent && !flags.here ? await host.origins.get(typed) : undefined;
  if (early) await host.agent(early);

  const id = await findSession(await host.store(), typed);
  const known = await host.origins.get(id);
  if (!flags.here && !known && !flags.agent) {
    const advice =
      'Name its agent with --agent, or add --here to run it with the coding agent in this folder.';
    throw new AgentError('invalid_input', `Session "${id}" was not made by this command here. ${advice}`);
  }

  const directory = known && !flags.here ? known.directory : process.cwd();
  if (flags.agent && directory !== process.cwd()) {
    throw new AgentError('invalid_input', `Session "${id}" belongs to ${directory}. Give its whole id.`);
  }
  return { id, origin: { directory, flags: flagsOver(known?.flags ?? {}, flags) } };
}
