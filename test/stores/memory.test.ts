import { storeConformance } from 'agentchart/testing';
import { describe, expect, it } from 'vitest';
import { memoryStore } from '../../src/journal/memory-store.ts';

describe('the memory store', () => {
  for (const { name, run } of storeConformance(memoryStore)) {
    it(`${name}`, () => expect(run()).resolves.toBeUndefined());
  }
});

describe('the conformance suite', () => {
  const faults = {
    'ignores the epoch': (store) => ({
      append: async (id, append) =>
        store.append(id, { ...append, epoch: (await store.info(id))?.lease?.epoch ?? append.epoch }),
    }),
    'ignores the position': (store) => ({
      append: async (id, append) =>
        store.append(id, { ...append, position: (await store.info(id)).position }),
    }),
    'mends lone surrogates in keys': (store) => ({
      post: (id, item) => store.post(id, { ...item, key: item.key.toWellFormed() }),
    }),
    'never releases on append': (store) => ({
      append: (id, append) => store.append(id, { ...append, release: false }),
    }),
    'reads the inbox before it appends': (store) => ({
      async append(id, append) {
        const waiting = await store.inbox(id);
        await new Promise((resolve) => setTimeout(resolve));
        await store.append(id, append);
        return waiting.filter(({ key }) => !append.consumed.includes(key));
      },
    }),
  };

  it.each(Object.entries(faults))('fails a store that %s', async (_, fault) => {
    const checks = storeConformance(() => {
      const store = memoryStore();
      return { ...store, ...fault(store) };
    });
    const quick = checks.filter(({ name }) => !name.includes('10 MB'));
    const results = await Promise.allSettled(quick.map(({ run }) => run()));

    expect(results.map(({ status }) => status)).toContain('rejected');
    expect(results.map(({ status }) => status)).toContain('fulfilled');
  });
});
