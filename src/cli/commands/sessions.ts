import { readFile, writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { AgentError, messageOf } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import { describeContent, textOf } from '../../core/messages.ts';
import type { SessionInfo, SessionStatus } from '../../core/store.ts';
import type { Session } from '../../session/api.ts';
import { causeOf } from '../../system/file-error.ts';
import { PlainPage } from '../console/plain-page.ts';
import { cardOf } from '../console/requests.ts';
import { Transcript } from '../console/transcript.ts';
import { describeUsage } from '../console/wording.ts';
import type { Invocation } from '../flags.ts';
import { Host } from '../host.ts';
import { inertJson, inertLine } from '../inert.ts';
import { decode, parseJson } from '../json-file.ts';
import { findSession, newSessionId } from '../lookup.ts';
import { print, tell } from '../output.ts';

const MIN_LAST_COLUMN = 13;

function withSession(
  typed: string,
  invocation: Invocation,
  work: (session: Session, host: Host) => Promise<void>,
): Promise<void> {
  return Host.with(invocation, async (host) => {
    const reader = await host.reader();
    await work(reader.session(await findSession(reader.store, typed)), host);
  });
}

function age(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** A session that is marked as running and has no lease was left by a crash. */
function statusOf({ status, lease }: SessionInfo): string {
  return status === 'running' && !lease ? 'stalled' : status;
}

/** In a terminal the last column, which is free text, is cut to what is left of the window. */
function table(rows: string[][]): string {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const used = widths.reduce((sum, width) => sum + width + 2, 0);
  const room = Math.max(MIN_LAST_COLUMN, (process.stdout.columns || Infinity) - used);

  const lines = rows.map((row) =>
    row.map((cell, column) =>
      column < widths.length ? cell.padEnd(widths[column] ?? 0) : inertLine(cell, room),
    ),
  );
  return lines.map((cells) => cells.join('  ').trimEnd()).join('\n');
}

/** `agentchart sessions`. */
export function sessions(invocation: Invocation<{ status?: SessionStatus; limit: number }>): Promise<void> {
  const { status, limit, json } = invocation;
  return Host.with(invocation, async (host) => {
    const found: (SessionInfo & { directory?: string })[] = [];
    for (const info of await (await host.store()).list({ status, limit })) {
      found.push({ ...info, directory: (await host.origins.get(info.id))?.directory });
    }
    if (json) return found.forEach((each) => print(inertJson(each)));
    if (found.length === 0) return tell(status ? `No session is ${status}.` : 'There are no sessions yet.');

    const reader = await host.reader();
    const rows = [['ID', 'STATUS', 'UPDATED', 'FOLDER', 'FIRST MESSAGE']];
    for (const info of found) {
      const [first] = await reader.session(info.id).messages();
      const title = inertLine(textOf(first?.content ?? []), 40);
      rows.push([
        inertLine(info.id),
        statusOf(info),
        age(info.updatedAt),
        inertLine(info.directory ?? '-'),
        title,
      ]);
    }
    print(table(rows));
  });
}

/** `agentchart show ID`. */
export function show(typed: string, invocation: Invocation<{ ids?: boolean }>): Promise<void> {
  return withSession(typed, invocation, async (session, host) => {
    const [summary, messages] = await Promise.all([session.summary(), session.messages()]);
    const directory = (await host.origins.get(session.id))?.directory;
    if (invocation.json) return print(inertJson({ ...summary, directory, messages }));

    if (invocation.ids) {
      const rows = messages.map((message) => {
        const text =
          message.role === 'assistant' ? textOf(message.content) : describeContent(message.content);
        return [inertLine(message.id), message.role, inertLine(text, 60)];
      });
      return print(table(rows));
    }

    const page = new PlainPage(process.stdout);
    const facts = [
      session.id,
      summary.status,
      `mode ${summary.mode}`,
      directory,
      describeUsage(summary.usage),
    ];
    page.print(page.style.bold(inertLine(facts.filter(Boolean).join(' · '))));
    new Transcript(page, invocation).replay(messages);
    for (const request of summary.pending) page.print(cardOf(request, page.style, inertLine(request.id)));
  });
}

/** `agentchart fork ID`: prints the new session's id. */
export function fork(typed: string, invocation: Invocation<{ at?: string; id?: string }>): Promise<void> {
  return withSession(typed, invocation, async (session, { origins }) => {
    const { id } = await session.fork({ at: invocation.at, id: invocation.id ?? newSessionId() });
    const origin = await origins.get(session.id);
    if (origin) await origins.set(id, origin);
    print(inertLine(id));
  });
}

/** `agentchart export ID [file]`. */
export function exportSession(
  typed: string,
  file: string | undefined,
  invocation: Invocation,
): Promise<void> {
  return withSession(typed, invocation, async (session) => {
    const json = inertJson(await session.export());
    if (!file || file === '-') return print(json);
    await writeFile(file, `${json}\n`, { mode: 0o600, flag: 'wx' }).catch((error: unknown) => {
      throw new AgentError('invalid_input', `Cannot write ${file}: ${causeOf(error)}`);
    });
  });
}

/** `agentchart import FILE`: prints the session's id. It now belongs to the current folder. */
export async function importSession(file: string, invocation: Invocation): Promise<void> {
  const name = file === '-' ? 'Standard input' : file;
  const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new AgentError('invalid_input', `Cannot read ${file}: ${causeOf(error)}`);
  });
  const exported = await parseJson(decode(bytes, name, 'invalid_snapshot'), name, 'invalid_snapshot');
  if (isRecord(exported) && 'threads' in exported) {
    throw new AgentError(
      'invalid_snapshot',
      `${name} is a snapshot, for agent.restore(). This command takes an export.`,
    );
  }

  await Host.with(invocation, async (host) => {
    const session = await (await host.reader()).import(exported).catch((error: unknown) => {
      throw error instanceof AgentError ? new AgentError(error.code, `${name}: ${messageOf(error)}`) : error;
    });
    await host.origins.set(session.id, host.here);
    print(inertLine(session.id));

    const { mode, grants } = await session.summary();
    if (mode !== 'default') tell(`The session brings the mode ${mode}. Resuming with --mode changes it.`);
    if (grants.length > 0) tell(`The session always allows: ${grants.join(', ')}`);
  });
}

/** `agentchart delete ID`. It takes a whole id only, since it cannot be undone. */
export function deleteSession(id: string, invocation: Invocation): Promise<void> {
  return withSession(id, invocation, async (session, { origins }) => {
    if (session.id !== id)
      throw new AgentError('invalid_input', `To delete it, give the whole id: ${session.id}`);
    await session.delete();
    await origins.delete(id);
  });
}
