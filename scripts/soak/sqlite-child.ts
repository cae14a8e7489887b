// One process on the shared SQLite file. It does each task that it is sent, and replies with how that ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { errorInfo } from '../../src/core/errors.ts';
import type { Answers } from '../../src/core/requests.ts';
import { createAgent } from '../../src/index.ts';
import { sqliteStore } from '../../src/stores/sqlite.ts';
import { answersTo, placeOrders } from './customer.ts';
import { Ledger } from './ledger.ts';
import { SABOTAGE } from './sabotage.ts';
import { orderOf, shop } from './shop.ts';

/** What a child is started with. */
export interface ChildSettings {
  folder: string;
  path: string;
  without?: keyof typeof SABOTAGE | undefined;
}

/** What a child can be asked to do. */
export type Task =
  /** Works through the sessions `<prefix><number>` until it is killed, and replies at its first step. */
  | { type: 'churn'; from: { prefix: string; number: number }[] }
  /** Sends one order, and freezes itself at the given point of it. */
  | { type: 'start'; id: string; freezeAt?: number }
  | { type: 'resume'; id: string; answers: Answers; at: number }
  | { type: 'finish'; id: string };

const LEASE_MS = 250;
const WORK_MS = 8;
const MOST_ROUNDS = 200;

const { folder, path, without }: ChildSettings = JSON.parse(process.argv[2]!);
const ledger = new Ledger(folder);
const store = without ? SABOTAGE[without](sqliteStore(path)) : sqliteStore(path);
let atPoint = (): void => {};
const agent = createAgent({ ...shop(ledger, WORK_MS, () => atPoint()), store, leaseMs: LEASE_MS });

async function finish(id: string): Promise<string> {
  const session = agent.session(id);
  await placeOrders(ledger, id, (command, key) => session.submit(command, { key }).accepted);

  for (let round = 0; round < MOST_ROUNDS; round++) {
    const { status, pending } = await session.summary();
    if (status !== 'running' && pending.length === 0 && (await store.inbox(id)).length === 0) break;

    await session
      .resume(pending.length > 0 ? answersTo(ledger, id, pending) : undefined)
      .result.catch((error: unknown) => {
        // The lease of a killed process is still in force, or the second order withdrew the request.
        if (!['conflict', 'unknown_request'].includes(errorInfo(error).code)) throw error;
        return sleep(LEASE_MS / 10);
      });
  }
  ledger.add(id, { type: 'finished' });
  return 'finished';
}

async function perform(task: Task): Promise<string> {
  switch (task.type) {
    case 'churn':
      for (const { prefix, number } of task.from) {
        void (async () => {
          for (let next = number; ; next++) await finish(prefix + next);
        })();
      }
      return new Promise((resolve) => (atPoint = () => resolve('working')));

    case 'start': {
      let points = 0;
      atPoint = () => {
        if (points++ !== task.freezeAt) return;
        ledger.add(task.id, { type: 'frozen' });
        process.kill(process.pid, 'SIGSTOP');
      };
      const order = orderOf(task.id, 1);
      const run = agent.session(task.id).submit({ type: 'send', message: order }, { key: 'order-1' });
      await run.accepted;
      ledger.add(task.id, { type: 'accepted', order });
      return (await run.result).status;
    }

    case 'resume':
      await sleep(task.at - Date.now());
      return (await agent.session(task.id).resume(task.answers).result).status;

    case 'finish':
      return finish(task.id);
  }
}

process.on('message', (task: Task) => {
  void perform(task)
    .catch((error: unknown) => errorInfo(error).code)
    .then((ending) => process.send!(ending));
});
process.on('disconnect', () => process.exit());
process.send!('ready');
