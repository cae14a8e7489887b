export { runWorker } from './run-worker.ts';
export type { Worker, WorkerAgent, WorkerOptions } from './run-worker.ts';
