import { networkInterfaces } from 'node:os';
import { parseOrThrow } from '../core/errors.ts';
import type { Agent } from '../session/agent.ts';
import { newToken, tokenFragment } from './guards.ts';
import { createApp } from './handler.ts';
import { listen, urlHost } from './listen.ts';
import { type ServeOptions, serveOptionsSchema } from './options.ts';
import { keepRecovering } from './recovery.ts';
import { STUDIO_FOLDER, studioFiles } from './studio.ts';

/** A running server. */
export interface Server {
  /** Without a slash at the end. */
  url: string;
  /** The one given, or a generated one. Empty if `authenticate` alone decides. */
  token: string;
  /** The studio, with the token in the fragment, which browsers do not send. */
  studioUrl: string;
  /** Ends the event streams and stops listening. Runs go on until the agent is closed. */
  close(): Promise<void>;
}

/** The names by which a server on `host` is reached without DNS. */
function namesOf(host: string): string[] {
  if (host !== '0.0.0.0' && host !== '::') return [urlHost(host)];
  return Object.values(networkInterfaces()).flatMap((each = []) =>
    each.map(({ address }) => urlHost(address)),
  );
}

/** Serves an agent's API and the studio, and continues the sessions that a crash left unfinished. */
export async function serve(agent: Agent, options: ServeOptions = {}): Promise<Server> {
  const { port, host, studio, recoverMs, ...settings } = parseOrThrow(
    serveOptionsSchema,
    options,
    'invalid_config',
    'Invalid server options',
  );
  const token = settings.token ?? (settings.authenticate ? undefined : newToken());
  const allowedHosts = [...settings.allowedHosts, ...namesOf(host)];
  const closing = new AbortController();
  const { signal } = closing;

  const app = createApp(agent, { ...settings, token, allowedHosts, signal, basePath: '/' });
  if (studio) app.get('*', studioFiles(studio === true ? STUDIO_FOLDER : studio));
  const listener = await listen(app.fetch, { host, port });

  const recovering =
    recoverMs !== false && agent.execution === 'local'
      ? keepRecovering(agent, { everyMs: recoverMs, signal, warn: settings.onWarning })
      : undefined;

  return {
    url: listener.url,
    token: token ?? '',
    studioUrl: `${listener.url}/${token ? tokenFragment(token) : ''}`,
    async close() {
      closing.abort();
      await Promise.all([listener.close(), recovering]);
    },
  };
}
