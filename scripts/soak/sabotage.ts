import { errorInfo } from '../../src/core/errors.ts';
import type { Store, StoredRecord } from '../../src/core/store.ts';

function withoutStart(record: StoredRecord): StoredRecord {
  const started = 'type' in record && record.type === 'call_started';
  const nothing = { ...record, type: 'scratch_set', changes: [] };
  return started ? nothing : record;
}

/** Ways to break a store, to show that a soak notices. */
export const SABOTAGE = {
  /** A writer whose lease was taken over is never told. */
  fence: (store: Store): Store => ({
    ...store,
    renew: (...args) => store.renew(...args).then(() => true),
    append: (...args) =>
      store.append(...args).catch((error: unknown) => {
        if (errorInfo(error).code !== 'conflict') throw error;
        return [];
      }),
  }),

  /** That a call has started is never written. */
  started: (store: Store): Store => ({
    ...store,
    append: (id, append) => store.append(id, { ...append, records: append.records.map(withoutStart) }),
  }),
};
