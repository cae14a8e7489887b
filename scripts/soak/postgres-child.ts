// A server if it is given a port, and otherwise a worker.
import type { Store } from '../../src/core/store.ts';
import { createAgent } from '../../src/index.ts';
import { serve } from '../../src/server/index.ts';
import { postgresStore } from '../../src/stores/postgres.ts';
import { runWorker } from '../../src/worker/index.ts';
import { Ledger } from './ledger.ts';
import { shop } from './shop.ts';

/** What a server or a worker is started with. */
export interface NodeSettings {
  folder: string;
  url: string;
  leaseMs: number;
  token: string;
  port?: number;
}

const WORK_MS = 100;

const { folder, url, leaseMs, token, port }: NodeSettings = JSON.parse(process.argv[2]!);
const ledger = new Ledger(folder);
const postgres = postgresStore(url);
const store: Store = {
  ...postgres,
  async acquire(id, ttlMs) {
    const lease = await postgres.acquire(id, ttlMs);
    if (lease) ledger.add(id, { type: 'acquired', pid: process.pid, epoch: lease.epoch, at: Date.now() });
    return lease;
  },
};
const agent = createAgent<unknown>({ ...shop(ledger, WORK_MS), store, leaseMs, execution: 'workers' });
const onWarning = (): void => {}; // Outages are the point.

if (port === undefined) {
  const worker = await runWorker(agent, { onWarning });
  // It does not call `exit`: a worker that has drained must have nothing left to keep it alive.
  process.once('SIGTERM', () => void worker.stop().then(() => process.channel?.unref()));
} else {
  await serve(agent, { port, token, studio: false, onWarning });
}

process.on('disconnect', () => process.exit());
process.send!('ready');
