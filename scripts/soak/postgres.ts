import type { ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../../src/core/store.ts';
import { postgresStore } from '../../src/stores/postgres.ts';
import { type Cluster, freePort, startPostgres } from '../../test/support/postgres.ts';
import { type Audit, audit } from './audit.ts';
import { shopOverHttp } from './http-customer.ts';
import { Ledger } from './ledger.ts';
import type { NodeSettings } from './postgres-child.ts';
import { end, onStage, type Stage, waitFor } from './processes.ts';
import { seeded } from './random.ts';

/** The size of the deployment, and how often each kind of harm is done to it. */
export interface PostgresSoak {
  seed: number;
  sessions: number;
  servers: number;
  workers: number;
  rounds: number;
}

/** An audit, with what was done and how long sessions waited for a new worker. */
interface PostgresReport extends Audit {
  harm: Record<string, number>;
  leaseMs: number;
  takeovers: number;
  slowestTakeoverMs: number;
  faults: Audit['faults'] & { slowTakeovers: string[] };
}

/** A server or a worker, which is replaced when it ends. */
interface Node {
  child: ChildProcess;
  restart(): Promise<void>;
}

interface Scene {
  cluster: Cluster;
  store: Store;
  ledger: Ledger;
  anyWorker: () => Node;
  anyServer: () => Node;
  takeovers: { id: string; ms: number }[];
}

const LEASE_MS = 3000;
const TAKEOVER_MARGIN_MS = 2000;
const CUSTOMERS_AT_ONCE = 60;
const PATIENCE_MS = 120_000;

/** Times how long the sessions that a process held at `since` wait for another. */
async function awaitTakeovers(
  { store, ledger, takeovers }: Scene,
  victim: ChildProcess,
  since: number,
): Promise<void> {
  const running = await store.list({ status: 'running', limit: 10 * CUSTOMERS_AT_ONCE });
  const held = running.filter(({ id, lease }) =>
    ledger.read(id, 'acquired').some(({ pid, epoch }) => pid === victim.pid && epoch === lease?.epoch),
  );

  for (const { id } of held) {
    const takenAt = (): number | undefined =>
      ledger.read(id, 'acquired').find(({ pid, at }) => pid !== victim.pid && at > since)?.at;
    // Its last write may still have been on its way, and have parked the session.
    await waitFor(
      async () => takenAt() !== undefined || (await store.info(id))?.status !== 'running',
      PATIENCE_MS,
    );
    takeovers.push({ id, ms: (takenAt() ?? Date.now()) - since });
  }
}

const HARM: Record<string, (scene: Scene) => Promise<void>> = {
  async 'worker killed'(scene) {
    const [worker, since] = [scene.anyWorker(), Date.now()];
    await end(worker.child);
    await Promise.all([awaitTakeovers(scene, worker.child, since), worker.restart()]);
  },

  async 'worker frozen'(scene) {
    const [{ child }, since] = [scene.anyWorker(), Date.now()];
    child.kill('SIGSTOP');
    await Promise.all([awaitTakeovers(scene, child, since), sleep(LEASE_MS)]);
    child.kill('SIGCONT');
  },

  async 'worker drained'({ anyWorker }) {
    const worker = anyWorker();
    await end(worker.child, 'SIGTERM');
    if (worker.child.exitCode !== 0) throw new Error('A worker did not drain cleanly');
    await worker.restart();
  },

  async 'server killed'({ anyServer }) {
    const server = anyServer();
    await end(server.child);
    await server.restart();
  },

  async 'PostgreSQL crashed'({ cluster }) {
    await cluster.crash();
    await cluster.start();
  },
};

async function startNode(stage: Stage, settings: NodeSettings): Promise<Node> {
  const node: Node = {
    child: await stage.start(settings),
    async restart() {
      node.child = await stage.start(settings);
    },
  };
  return node;
}

async function soakOn(
  stage: Stage,
  cluster: Cluster,
  store: Store,
  options: PostgresSoak,
): Promise<PostgresReport> {
  const [ledger, random, token] = [new Ledger(stage.folder), seeded(options.seed), crypto.randomUUID()];
  const settings = { folder: stage.folder, url: cluster.url, leaseMs: LEASE_MS, token };
  const ports = await Promise.all(Array.from({ length: options.servers }, freePort));
  const [servers, workers] = await Promise.all([
    Promise.all(ports.map((port) => startNode(stage, { ...settings, port }))),
    Promise.all(Array.from({ length: options.workers }, () => startNode(stage, settings))),
  ]);
  const anyOf = (nodes: Node[]) => (): Node => nodes[Math.floor(random() * nodes.length)]!;
  const scene: Scene = {
    cluster,
    store,
    ledger,
    anyServer: anyOf(servers),
    anyWorker: anyOf(workers),
    takeovers: [],
  };

  // The harm is spread over the sessions, and customers keep coming until all of it is done.
  const plan = Array.from({ length: options.rounds }, () => Object.keys(HARM)).flat();
  const sessionIds: string[] = [];
  const harm: Record<string, number> = {};
  let harming = true;
  let stuck = false;

  async function doHarm(): Promise<void> {
    const stride = options.sessions / (plan.length + 1);
    for (let due = stride; plan.length > 0 && !stuck; due += stride) {
      await waitFor(() => stuck || sessionIds.length >= due, Infinity);
      await sleep(200 + random() * 500);
      const [kind] = plan.splice(Math.floor(random() * plan.length), 1);
      await HARM[kind!]!(scene);
      harm[kind!] = (harm[kind!] ?? 0) + 1;
    }
  }

  async function customer(): Promise<void> {
    while (!stuck && (harming || sessionIds.length < options.sessions)) {
      const id = `session-${sessionIds.length}`;
      sessionIds.push(id);
      if (!(await shopOverHttp({ ports, token, store, ledger, patienceMs: PATIENCE_MS }, id))) stuck = true;
    }
  }

  const customers = Array.from({ length: Math.min(CUSTOMERS_AT_ONCE, options.sessions) }, customer);
  await Promise.all([doHarm().finally(() => (harming = false)), ...customers]);
  if ([...servers, ...workers].some(({ child }) => child.exitCode !== null))
    throw new Error('A process failed by itself');
  await Promise.all(workers.map(({ child }) => end(child, 'SIGTERM')));

  const { faults, ...counts } = await audit(store, ledger, sessionIds);
  if (stuck) faults.stuckSessions.push('A customer gave up waiting');
  const slow = scene.takeovers.filter(({ ms }) => ms > LEASE_MS + TAKEOVER_MARGIN_MS);
  return {
    ...counts,
    harm,
    leaseMs: LEASE_MS,
    takeovers: scene.takeovers.length,
    slowestTakeoverMs: Math.max(0, ...scene.takeovers.map(({ ms }) => ms)),
    faults: { ...faults, slowTakeovers: slow.map(({ id, ms }) => `${id} after ${ms} ms`) },
  };
}

/** Takes sessions through HTTP servers and workers on a throwaway cluster, harming each in turn, and audits them. */
export async function soakPostgres(options: PostgresSoak): Promise<PostgresReport> {
  const cluster = await startPostgres();
  const store = postgresStore(cluster.url, { reconnectMs: PATIENCE_MS });
  try {
    return await onStage('postgres-child.ts', (stage) => soakOn(stage, cluster, store, options));
  } finally {
    await store.close();
    await cluster.stop();
  }
}
