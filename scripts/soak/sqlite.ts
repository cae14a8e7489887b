import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../../src/core/store.ts';
import { createAgent } from '../../src/index.ts';
import { sqliteStore } from '../../src/stores/sqlite.ts';
import { type Audit, audit } from './audit.ts';
import { answersTo } from './customer.ts';
import { Ledger } from './ledger.ts';
import { end, nextMessage, onStage, waitFor } from './processes.ts';
import { seeded } from './random.ts';
import { POINTS_BEFORE_APPROVAL, shop } from './shop.ts';
import type { ChildSettings, Task } from './sqlite-child.ts';

/** How much harm to do. The seed fixes when; the system's scheduling adds chance of its own. */
export interface SqliteSoak extends Pick<ChildSettings, 'without'> {
  seed: number;
  kills: number;
  races: number;
  freezes: number;
}

interface Scene {
  start: () => Promise<ChildProcess>;
  store: Store;
  ledger: Ledger;
  random: () => number;
  /** Every session that was used. */
  sessionIds: string[];
}

const LANES = 3;
const SESSIONS_IN_EACH_PROCESS = 3;
const LONGEST_LIFE_MS = 200;
const PATIENCE_MS = 60_000;

function ask(child: ChildProcess, task: Task): Promise<string> {
  child.send(task);
  return nextMessage(child);
}

/** Each process continues the sessions of the one before, and is killed in the middle of them. */
async function killRepeatedly(
  { start, ledger, random, sessionIds }: Scene,
  lane: number,
  kills: number,
): Promise<void> {
  const from = Array.from({ length: SESSIONS_IN_EACH_PROCESS }, (_, slot) => ({
    prefix: `kill-${lane}-${slot}-`,
    number: 0,
  }));

  for (const lifeMs of Array.from({ length: kills }, () => random() * LONGEST_LIFE_MS)) {
    const child = await start();
    await ask(child, { type: 'churn', from });
    await sleep(lifeMs);
    if (child.exitCode !== null) throw new Error('A process failed before it was killed');
    await end(child);

    for (const slot of from) {
      while (ledger.read(slot.prefix + slot.number, 'finished').length > 0)
        sessionIds.push(slot.prefix + slot.number++);
    }
  }

  const survivor = await start();
  for (const { prefix, number } of from) {
    await ask(survivor, { type: 'finish', id: prefix + number });
    sessionIds.push(prefix + number);
  }
}

/** Two processes answer one approval at the same moment. Returns the races without exactly one winner. */
async function race({ start, store, ledger, random, sessionIds }: Scene, races: number): Promise<string[]> {
  const racers = await Promise.all([start(), start()]);
  const reader = createAgent({ ...shop(ledger, 0), store });
  const faults: string[] = [];

  for (let index = 0; index < races; index++) {
    const id = `race-${index}`;
    sessionIds.push(id);
    await ask(racers[index % 2]!, { type: 'start', id });

    const answers = answersTo(ledger, id, await reader.session(id).pending());
    const now = Date.now();
    const endings = await Promise.all(
      racers.map((racer) => ask(racer, { type: 'resume', id, answers, at: now + 5 + random() * 2 })),
    );
    if (!/^(conflict,done|done,unknown_request)$/.test(endings.sort().join()))
      faults.push(`${id} ended in ${endings.join(' and ')}`);
  }
  await reader.close();
  return faults;
}

/** A process is frozen until another has finished its session. Returns the sessions that it wrote to on waking. */
async function freeze({ start, store, ledger, sessionIds }: Scene, freezes: number): Promise<string[]> {
  const [sleeper, heir] = await Promise.all([start(), start()]);
  const faults: string[] = [];

  for (let index = 0; index < freezes; index++) {
    const id = `freeze-${index}`;
    sessionIds.push(id);
    const woken = ask(sleeper, { type: 'start', id, freezeAt: index % POINTS_BEFORE_APPROVAL });
    if (!(await waitFor(() => ledger.read(id, 'frozen').length > 0, PATIENCE_MS)))
      throw new Error(`${id} never froze`);

    await ask(heir, { type: 'finish', id });
    const before = await store.info(id);
    // Repeated, as on a busy machine the first could come just before it stops itself.
    const waking = setInterval(() => sleeper.kill('SIGCONT'), 10);
    await woken.finally(() => clearInterval(waking));
    if ((await store.read(id, before?.position)).length > 0) faults.push(id);
  }
  return faults;
}

/** Kills, races and freezes real processes that share one SQLite file, and then audits every session. */
export function soakSqlite({
  seed,
  kills,
  races,
  freezes,
  without,
}: SqliteSoak): Promise<Audit & { faults: Record<'undecidedRaces' | 'lateWrites', string[]> }> {
  return onStage('sqlite-child.ts', async (stage) => {
    const settings: ChildSettings = { folder: stage.folder, path: join(stage.folder, 'agent.db'), without };
    const [store, ledger] = [sqliteStore(settings.path), new Ledger(stage.folder)];
    const scene: Scene = {
      start: () => stage.start(settings),
      store,
      ledger,
      random: seeded(seed),
      sessionIds: [],
    };

    try {
      const shares = Array.from({ length: Math.min(kills, LANES) }, (_, lane) =>
        Math.ceil((kills - lane) / LANES),
      );
      await Promise.all(shares.map((share, lane) => killRepeatedly(scene, lane, share)));
      const undecidedRaces = await race(scene, races);
      const lateWrites = await freeze(scene, freezes);

      const report = await audit(store, ledger, scene.sessionIds);
      return { ...report, faults: { ...report.faults, undecidedRaces, lateWrites } };
    } finally {
      await store.close();
    }
  });
}
