import { realpath } from 'node:fs/promises';
import { AgentError } from '../../core/errors.ts';
import type { Agent } from '../../session/agent.ts';
import { configOfFlags } from '../config/load.ts';
import { DEMO_MESSAGE } from '../demo/script.ts';
import { stopped } from '../exit.ts';
import { flagsOver, type Invocation } from '../flags.ts';
import { Host, type Setup, setupFor } from '../host.ts';
import { inertLine } from '../inert.ts';
import { unwritableState } from '../json-file.ts';
import { MODEL_ADVICE } from '../model.ts';
import type { Origin } from '../origins.ts';
import { print, tell } from '../output.ts';
import { statePath } from '../places.ts';

type ServeFlags = {
  port: number;
  host: string;
  token?: string;
  allowHost?: string[];
  open?: boolean;
  demo?: boolean;
  workers?: boolean;
};

/** A folder to run in, with its settings. There are none for a user's module. */
interface Workplace {
  origin: Origin;
  setup?: Setup;
  scripted?: boolean;
}

async function currentFolder(invocation: Invocation): Promise<Workplace> {
  const origin = { directory: process.cwd(), flags: flagsOver({}, invocation) };
  if (!invocation.agent) return { origin, setup: await setupFor(origin) };
  if (invocation.mode)
    throw new AgentError('invalid_config', "Set the mode in the agent's module, not with --mode");
  return { origin };
}

/** The served demonstration keeps its folder, so that a waiting approval outlives the server. */
async function demoFolder(invocation: Invocation): Promise<Workplace> {
  const { demoSetup } = await import('../demo/setup.ts');
  const folder = statePath('demo', 'shop');
  const { model } = await demoSetup(folder, { delayMs: 25 }).catch((error: unknown) => {
    throw unwritableState(folder, error);
  });
  const origin = { directory: await realpath(folder), flags: flagsOver({}, invocation) };
  return { origin, setup: { model, config: configOfFlags(origin.flags) }, scripted: true };
}

async function agentIn(host: Host, { origin, setup, scripted }: Workplace, workers = false): Promise<Agent> {
  // A script must never answer a real session, as it would if a deployment lost its key.
  const store = host.origins.confine(await host.store(), origin, { adopts: !scripted });
  const agent = await host.agent(origin, setup, { store, execution: workers ? 'workers' : 'local' });
  await agent.sessions({ limit: 1 }); // A store that cannot be reached is reported now, not at the first request.
  return agent;
}

/** The folder to serve: the current one or, when asked or without a model, the demonstration's. */
async function folderToServe(invocation: Invocation<ServeFlags>): Promise<Workplace> {
  const { agent, demo, workers } = invocation;
  if (agent && (demo || workers)) {
    throw new AgentError('invalid_config', `${workers ? '--workers' : '--demo'} cannot be used with --agent`);
  }
  if (demo && workers) throw new AgentError('invalid_config', '--demo cannot be used with --workers');

  if (!demo) {
    const place = await currentFolder(invocation);
    // Workers have no script, so a server that leaves the running to them has nothing to demonstrate.
    if (agent || workers || place.setup?.model) return place;
  }
  return demoFolder(invocation);
}

/** The studio's address. For the demonstration it fills in the first message. */
function studioAddress(url: string, { scripted }: Workplace): string {
  if (!scripted) return url;
  return `${url}${url.includes('#') ? '&' : '/#'}draft=${encodeURIComponent(DEMO_MESSAGE)}`;
}

async function openInBrowser(url: string): Promise<void> {
  try {
    await (await import('open')).default(url);
  } catch {
    tell('Could not start a browser. Open the address yourself.');
  }
}

/** `agentchart serve`: the HTTP API and the studio, until the process is told to stop. */
export async function serve(invocation: Invocation<ServeFlags>): Promise<void> {
  const { port, allowHost, workers, stop } = invocation;
  const place = await folderToServe(invocation);
  const store = invocation.store ?? (place.scripted ? statePath('demo', 'sessions.db') : undefined);
  await Host.with({ ...invocation, store }, async (host) => {
    if (workers) host.requirePostgres('--workers');
    const agent = await agentIn(host, place, workers);
    const token = invocation.token ?? (process.env.AGENTCHART_TOKEN || undefined);
    const options = { port, host: invocation.host, token, allowedHosts: allowHost, onWarning: tell };
    const server = await (await import('../../server/index.ts')).serve(agent, options);

    if (place.scripted) {
      tell(`This is a scripted demonstration in ${place.origin.directory}. Any message starts it.`);
      if (!invocation.demo) tell(`There is no model. ${MODEL_ADVICE}`);
    }
    // A token that the user chose is theirs to keep out of logs.
    const shown = studioAddress(token ? server.url : server.studioUrl, place);
    print(`Studio  ${inertLine(shown)}\nAPI     ${inertLine(server.url)}/api`);
    if (invocation.open) await openInBrowser(studioAddress(server.studioUrl, place));

    await stopped(stop);
    tell('Stopping once running calls have finished. Ctrl+C stops at once.');
    await agent.close({ drain: true });
    await server.close();
  });
}

/** `agentchart worker`: runs a PostgreSQL store's sessions, and drains when the process is told to stop. */
export function worker(invocation: Invocation<{ concurrency: number }>): Promise<void> {
  const { concurrency, stop } = invocation;
  return Host.with(invocation, async (host) => {
    if (!invocation.agent) host.requirePostgres('A worker');
    const agent = await agentIn(host, await currentFolder(invocation));
    const { runWorker } = await import('../../worker/index.ts');
    const running = await runWorker(agent, { concurrency, onWarning: tell });
    print(`The worker is running, up to ${concurrency} sessions at once.`);

    await stopped(stop);
    tell('Draining: running calls finish, and sessions are handed over.');
    await running.stop();
  });
}
