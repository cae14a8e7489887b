import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const WINDOWS = process.platform === 'win32';
const POLL_MS = 10;

/** Blocks on a pipe from this process. The pipe ends however this process does, SIGKILL included. */
const WATCHDOG = `read _
kill -s TERM -- "-$1"; pkill -TERM -s "$1"
sleep "$2"
kill -s KILL -- "-$1"; pkill -KILL -s "$1"`;

/** The `spawn` options that give a child a session of its own, by which its descendants are found. */
export const AS_LEADER = { detached: !WINDOWS, windowsHide: true };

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

async function endSession(leader: number, graceMs: number): Promise<void> {
  const sessions = new Set([leader]);

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    const deadline = performance.now() + graceMs;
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

/** Windows has no sessions. It finds a tree from its root, whose id may be another's once that has ended. */
async function endOnWindows({ pid, exitCode, signalCode }: ChildProcess): Promise<void> {
  if (pid === undefined || exitCode !== null || signalCode !== null) return;
  await exitOf(spawn('taskkill', ['/pid', String(pid), '/t', '/f'], { stdio: 'ignore' }));
}

/** Resolves when a child that is running has ended, or has failed to start. */
export function exitOf(child: ChildProcess): Promise<unknown> {
  return once(child, 'exit').catch(() => {});
}

/**
 * Takes charge of a child that was spawned `AS_LEADER`, and of all that it starts. The returned function ends
 * them with TERM, and after `graceMs` with KILL. A watchdog does the same if this process ends first.
 */
export function ownProcessTree(leader: ChildProcess, graceMs: number): () => Promise<void> {
  const { pid } = leader;
  if (WINDOWS) return () => endOnWindows(leader);
  if (pid === undefined) return () => Promise.resolve();

  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', String(pid), String(graceMs / 1000)], {
    detached: true,
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // The child is still worth running if its watchdog cannot start.
  const calledOff = exitOf(watchdog);
  watchdog.unref();

  return async () => {
    await endSession(pid, graceMs);
    watchdog.ref();
    watchdog.kill('SIGKILL');
    await calledOff;
  };
}
