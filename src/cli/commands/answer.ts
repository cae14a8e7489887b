import { AgentError } from '../../core/errors.ts';
import type { Answer, PendingRequest } from '../../core/requests.ts';
import type { Invocation } from '../flags.ts';
import { Host } from '../host.ts';
import { locate } from '../lookup.ts';
import { tell } from '../output.ts';
import { talk } from './talk.ts';

type Choice = { all?: boolean };

/** The requests that a command means. Without ids it never picks among several, nor reruns an uncertain call. */
function chosen(pending: PendingRequest[], ids: string[], all: boolean, answer: Answer): PendingRequest[] {
  if (ids.length > 0) {
    return ids.map((typed) => {
      const [request, rival] = pending.filter(({ id }) => id.startsWith(typed));
      if (request && !rival) return request;
      throw new AgentError('unknown_request', `"${typed}" is not the id of one waiting request`);
    });
  }

  const fitting = pending.filter(({ kind }) => answer.type === 'deny' || kind === 'approval');
  if (fitting.length === 1 || (all && fitting.length > 0)) return fitting;
  if (pending.length === 0) throw new AgentError('unknown_request', 'Nothing is waiting in this session');

  const list = pending.map(({ id, kind, tool }) => `${id} (${kind}, ${tool})`).join(', ');
  const advice =
    fitting.length > 0 ? 'Name one, or add --all' : 'No approval is waiting. Use resume, or name one';
  throw new AgentError('invalid_input', `${advice}: ${list}`);
}

function give(answer: Answer, typed: string, ids: string[], invocation: Invocation<Choice>): Promise<number> {
  return Host.with(invocation, async (host) => {
    const found = await locate(host, typed, invocation);
    const pending = await (await host.reader()).session(found.id).pending();
    const requests = chosen(pending, ids, invocation.all ?? false, answer);
    for (const { command } of requests)
      tell(`${answer.type === 'deny' ? 'Denying' : 'Approving'} ${command}`);

    const answers = Object.fromEntries(requests.map(({ id }) => [id, answer]));
    return talk(host, { ...found, answers }, { ...invocation, print: true });
  });
}

/** `agentchart approve ID [requests]`: approves, and runs the session to its next pause or end. */
export function approve(
  typed: string,
  ids: string[],
  invocation: Invocation<Choice & { always?: boolean }>,
): Promise<number> {
  return give({ type: 'approve', remember: invocation.always }, typed, ids, invocation);
}

/** `agentchart deny ID [requests]`: denies, and runs the session to its next pause or end. */
export function deny(
  typed: string,
  ids: string[],
  invocation: Invocation<Choice & { reason?: string }>,
): Promise<number> {
  return give({ type: 'deny', reason: invocation.reason }, typed, ids, invocation);
}
