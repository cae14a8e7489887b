import { fstatSync } from 'node:fs';
import { once } from 'node:events';
import { text as readText } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { AgentError } from '../../core/errors.ts';
import type { Outcome } from '../../core/outcome.ts';
import type { Answers } from '../../core/requests.ts';
import type { Session } from '../../session/api.ts';
import { exitCodeOf, exitCodeOfStop, stopped } from '../exit.ts';
import type { Invocation } from '../flags.ts';
import { Host, type Setup, setupFor } from '../host.ts';
import { latestSession, locate, newSessionId } from '../lookup.ts';
import type { Origin } from '../origins.ts';
import { tell } from '../output.ts';

/** A program that starts this one often leaves it a socket that never says anything. */
const SOCKET_PATIENCE_MS = 300;

/** A session to run, and what to start with. */
export interface Turn {
  id: string;
  origin: Origin;
  setup?: Setup;
  message?: string;
  answers?: Answers;
}

function isOneShot({ print, json }: Invocation): boolean {
  return Boolean(print || json);
}

async function pipedText(optional: boolean): Promise<string> {
  if (isatty(0)) return '';
  if (optional && fstatSync(0).isSocket()) {
    const signal = AbortSignal.timeout(SOCKET_PATIENCE_MS);
    const spoke = await once(process.stdin, 'readable', { signal }).catch(() => undefined);
    if (!spoke) return '';
  }
  return process.stdin.readableEnded ? '' : readText(process.stdin);
}

function bannerFor({ id, origin, setup }: Turn): string {
  const model = setup?.model && `${setup.model.provider}/${setup.model.id}`;
  const facts = ['agentchart', model, origin.directory, setup?.config.sandbox && 'sandboxed'];
  return `${facts.filter(Boolean).join(' · ')}\nSession ${id}. /help lists the commands, and Ctrl+D leaves.`;
}

async function runAlone(session: Session, turn: Turn, invocation: Invocation): Promise<Outcome | undefined> {
  const { runOnce } = await import('../one-shot.ts');
  const run = turn.message ? session.send(turn.message) : session.resume(turn.answers);
  return runOnce(session, run, invocation);
}

function adviceFor(id: string, outcome: Outcome, { store, agent }: Invocation): string {
  const same = agent ? ' (with the same --agent)' : store ? ' (with the same --store)' : '';
  const approval = 'pending' in outcome && outcome.pending.some(({ kind }) => kind === 'approval');
  const direct = approval ? `, or: agentchart approve ${id}` : '';
  return `The session is waiting. To answer${same}: agentchart resume ${id}${direct}`;
}

/** Runs a session in its own folder, in the console or alone. Returns the exit code. */
export async function talk(host: Host, turn: Turn, invocation: Invocation): Promise<number> {
  const { id, origin, message } = turn;
  const { stop, mode, quiet } = invocation;
  const alone = isOneShot(invocation);
  const atTerminal = !alone && isatty(0) && isatty(1);

  const setup = turn.setup ?? (invocation.agent ? undefined : await setupFor(origin, atTerminal));
  const agent = await host.agent(origin, setup);
  if (stop.aborted) return exitCodeOfStop(stop);
  const session = agent.session(id);
  if (mode && mode !== (await session.summary()).mode) await session.setMode(mode);
  await host.origins.set(id, origin);

  let outcome: Outcome | undefined;
  try {
    if (alone) {
      outcome = await runAlone(session, turn, invocation);
    } else {
      const { launchConsole } = await import('../console/index.ts');
      const banner = bannerFor({ ...turn, setup });
      ({ outcome } = await launchConsole(agent, { sessionId: id, message, banner, quiet, signal: stop }));
    }
    // Ctrl+C ends the reply. Any other stop leaves it to be resumed.
    if (stop.reason === 'SIGINT' && (await session.summary()).status === 'running') await session.interrupt();
  } finally {
    if (!(await agent.store.info(id).catch(() => true))) await host.origins.delete(id);
  }

  if (stop.aborted) return exitCodeOfStop(stop);
  if (outcome && 'pending' in outcome) tell(adviceFor(id, outcome, invocation));
  return exitCodeOf(atTerminal ? undefined : outcome);
}

/** The arguments, and in one shot also what is piped. A session that exists can do without a message. */
async function messageFrom(words: string[], invocation: Invocation, exists = false): Promise<string> {
  const typed = words.join(' ').trim();
  if (!isOneShot(invocation)) return typed;
  const piped = await Promise.race([pipedText(exists || typed !== ''), stopped(invocation.stop)]);
  return [typed, piped?.trim()].filter(Boolean).join('\n\n');
}

/** `agentchart [message]`: a new session, or with `continue` the latest of this folder. */
export function chat(words: string[], invocation: Invocation<{ continue?: boolean }>): Promise<number> {
  return Host.with(invocation, async (host) => {
    const message = await messageFrom(words, invocation, invocation.continue);

    if (invocation.continue) {
      return talk(
        host,
        { ...(await locate(host, await latestSession(host), invocation)), message },
        invocation,
      );
    }

    const alone = isOneShot(invocation);
    if (invocation.stop.aborted) return exitCodeOfStop(invocation.stop);
    if (alone && !message)
      throw new AgentError('invalid_input', 'Give a message, as an argument or on standard input');
    const origin = host.here;
    const setup = invocation.agent ? undefined : await setupFor(origin, !alone && isatty(0) && isatty(1));
    if (setup && !setup.model && !message)
      return (await import('../demo/play.ts')).playDemonstration(invocation);
    return talk(host, { id: newSessionId(), origin, setup, message }, invocation);
  });
}

/** `agentchart resume ID [message]`. */
export function resume(typed: string, words: string[], invocation: Invocation): Promise<number> {
  return Host.with(invocation, async (host) => {
    const found = await locate(host, typed, invocation);
    return talk(host, { ...found, message: await messageFrom(words, invocation, true) }, invocation);
  });
}
