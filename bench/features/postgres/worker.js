// A worker process. It reports when a refund starts, and answers any message with what it has used.
import { load } from '../../product.js';
import { agentOn, now } from './agent.js';

const { runWorker } = await load('agentchart/worker');
await runWorker(agentOn(process.argv[2], () => process.send(now())));

process.on('message', () => {
  globalThis.gc();
  const [{ heapUsed, rss }, { user, system }] = [process.memoryUsage(), process.cpuUsage()];
  process.send({ heapMb: heapUsed / 1e6, rssMb: rss / 1e6, cpuMs: (user + system) / 1000 });
});
process.on('disconnect', () => process.exit());
process.send('ready');
