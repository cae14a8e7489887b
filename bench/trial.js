// One measurement, in a fresh process. It is told what to measure and sends back the figures.
import { measure, measureWorkload, play } from './measure.js';
import { WORKLOADS } from './workloads.js';

async function engineTrial({ engine, workload, ...server }) {
  const importEngine = async () => (await import(`./engines/${engine}.js`)).default;
  const time =
    workload === 'start'
      ? await measure(async () => play(await importEngine(), WORKLOADS.start, server))
      : await measureWorkload(await importEngine(), WORKLOADS[workload], server);
  return { ...time, peakMb: process.resourceUsage().maxRSS / 1024 };
}

async function featureTrial({ feature, name, origin }) {
  const { cases } = await import(`./features/${feature}.js`);
  return cases[name]({ origin });
}

const job = JSON.parse(process.argv[2]);
process.send(await (job.feature ? featureTrial(job) : engineTrial(job)), () => process.exit());
