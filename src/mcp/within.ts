/** Waits for work to settle, but no longer than `ms`. Says whether it did, and never rejects. */
export function settlesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(settled, settled);
  });
}

/** The result of work, or an error once `ms` have passed. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T> {
  if (await settlesWithin(ms, work)) return work;
  throw new Error(`no answer within ${ms} ms`);
}
