import { createHash } from 'node:crypto';
import { deferred } from '../../core/awaitable.ts';
import { canonicalJson, viaJson } from '../../core/json.ts';
import { inertJson, inertLine } from '../inert.ts';
import { readJsonFile, writeJsonFile } from '../json-file.ts';
import { stateFileFor } from '../places.ts';
import type { Config } from './schema.ts';

/** A project's settings, parted into those that can only restrict or advise the agent, and all the others. */
export function splitByRisk(config: Config): { safe: Config; risky: Config } {
  const { instructions, sandbox, permissions: { mode, allow, ask, deny } = {}, ...others } = config;
  const readsOnly = mode === 'explore';
  const loosening = { mode: readsOnly ? undefined : mode, allow };

  return viaJson({
    safe: {
      instructions,
      sandbox: sandbox === true || undefined,
      permissions: { mode: readsOnly ? mode : undefined, ask, deny },
    },
    risky: {
      ...others,
      sandbox: sandbox === true ? undefined : sandbox,
      permissions: loosening.mode || allow?.length ? loosening : undefined,
    },
  });
}

function fingerprint(risky: Config): string {
  return createHash('sha256').update(canonicalJson(risky)).digest('hex');
}

/** Whether the user has agreed to exactly these settings in this file. */
export async function hasConsent(path: string, risky: Config): Promise<boolean> {
  if (Object.keys(risky).length === 0) return true;
  return (await readJsonFile(stateFileFor('consent', path))) === fingerprint(risky);
}

/** Remembers the user's agreement, until the settings change. */
export function giveConsent(path: string, risky: Config): Promise<void> {
  return writeJsonFile(stateFileFor('consent', path), fingerprint(risky));
}

/** Shows the settings at the terminal and asks. Anything but a yes is a no. */
export async function askConsent(path: string, risky: Config): Promise<boolean> {
  const { screenFor } = await import('../console/open-screen.ts');
  const reply = deferred<string>();
  const decline = (): true => (reply.resolve(''), true);
  const screen = (await screenFor({}))({ message() {}, interrupt: decline, leave: decline });

  screen.ask({
    card: [
      `${inertLine(path)} has settings that can start programs, loosen permissions or redirect the model:`,
      screen.style.yellow(inertJson(risky, 2)),
    ].join('\n\n'),
    label: 'Use them until they change? [y]es, [n]o',
    answer: reply.resolve,
  });
  const text = await reply.promise;
  screen.close();
  return /^y(es)?$/i.test(text.trim());
}
