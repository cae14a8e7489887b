import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** Twice this, with a drain, fits in the second that the engine waits for an aborted tool. */
const PATIENCE_MS = 350;
const POLL_MS = 10;

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

/** Synchronous, because /proc is memory, and a trip to the thread pool for each row costs far more. */
function livingProcesses(): ProcessRow[] {
  return readdirSync('/proc').flatMap((name) => {
    if (!/^\d+$/.test(name)) return [];
    try {
      const row = readFileSync(`/proc/${name}/stat`, 'utf8');
      const [state, parent, group, session] = row.slice(row.lastIndexOf(')') + 2).split(' ', 4);
      if (state === 'Z') return [];
      return { pid: Number(name), parent: Number(parent), group: Number(group), session: Number(session) };
    } catch {
      return []; // It ended while the list was being read.
    }
  });
}

function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false; // It has ended, or belongs to another user.
  }
}

/**
 * The process groups alive in `sessions`. Programs such as `timeout` leave the shell's group, and `setsid`
 * leaves its session, so the sessions of descendants are added to the set.
 */
function groupsIn(sessions: Set<number>): Set<number> {
  if (process.platform !== 'linux') return new Set([...sessions].filter((id) => signalGroup(id, 0)));

  const rows = livingProcesses();
  const sessionOf = new Map(rows.map((row) => [row.pid, row.session]));
  for (let known = 0; known < sessions.size;) {
    known = sessions.size;
    for (const row of rows) if (sessions.has(sessionOf.get(row.parent) ?? -1)) sessions.add(row.session);
  }
  return new Set(rows.filter((row) => sessions.has(row.session)).map((row) => row.group));
}

/** Ends all that the session leader `leader` started: politely, then by force. */
export async function endProcessTree(leader: number): Promise<void> {
  const sessions = new Set([leader]);

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    const deadline = performance.now() + PATIENCE_MS;
    const told = new Set<number>();
    do {
      const groups = groupsIn(sessions);
      if (groups.size === 0) return;
      for (const group of groups) {
        if (!told.has(group)) signalGroup(group, signal);
        told.add(group);
      }
      await sleep(POLL_MS);
    } while (performance.now() < deadline);
  }
}

/**
 * Kills the session of `leader` if this process ends first. A watcher waits for its pipe to close, so it needs
 * no signal handler here and works after SIGKILL too. Returns the function that calls it off.
 */
export function endWithThisProcess(leader: number): () => void {
  const script = `read _ || { kill -KILL -${leader}; pkill -KILL -s ${leader}; }`;
  const watcher = spawn('/bin/sh', ['-c', script], {
    detached: true,
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // The command is still worth running without a watcher.
  watcher.on('error', () => {});
  return () => void watcher.kill('SIGKILL');
}
