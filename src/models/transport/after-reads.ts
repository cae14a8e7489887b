/** Taken now, so that a test's fake timers do not hold up real responses. */
const { setImmediate } = globalThis;

let waiting: (() => void)[] = [];

function runWaiting(): void {
  const jobs = waiting;
  waiting = [];
  for (const job of jobs) job();
}

/**
 * Runs a job, in order, once this turn of the event loop has read all its sockets. Sessions whose responses
 * end in one turn then take each step side by side, while its code is in the processor's cache.
 */
export function afterReads(job: () => void): void {
  if (waiting.push(job) === 1) setImmediate(runWaiting);
}
