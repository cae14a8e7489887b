import type { Awaitable } from '../core/awaitable.ts';
import { newId } from '../core/ids.ts';
import type { SessionInfo, Store, StoreSignal } from '../core/store.ts';
import { endOf, item, LONG_MS, record, same, take, takeAndOutlive, times, until } from './store-probes.ts';

/** One rule of the `Store` contract. `run` rejects, saying what differed, if the store breaks it. */
export interface StoreCheck {
  name: string;
  run: () => Promise<void>;
}

/** Strings that differ, but that a careless store refuses, changes or confuses. */
const AWKWARD = [
  '\0',
  '\0b',
  '',
  '\ud800',
  '\udc00',
  '\ufffd',
  '😀',
  '\\u0000',
  '\'"%_;--',
  'é',
  'e\u0301',
  'É',
  ' ',
];

const CHECKS: Record<string, (store: Store, id: string) => Promise<void>> = {
  async 'knows nothing of a new session'(store, id) {
    same([await store.read(id), await store.inbox(id), await store.list()], [[], [], []], 'The contents');
    await store.delete(id);
    await store.release(id, (await take(store, id)).epoch);
    same(await store.info(id), undefined, 'The info');
  },

  async 'reads records in order, from any position, across gaps'(store, id) {
    const writer = await take(store, id);
    const records = [1, 2, 9, 10, 11, 500].map((position) => record(position));
    await writer.append({ records: records.slice(0, 3) });
    await writer.append({ records: records.slice(3) });

    same(await store.read(id), records, 'The journal');
    for (const after of [0, 1, 5, 9, 10, 500, 501]) {
      const expected = records.filter(({ position }) => position > after);
      same(await store.read(id, after), expected, `The records after ${after}`);
    }
  },

  async 'reads a long journal of small and large appends back as it was written'(store, id) {
    const writer = await take(store, id);
    const lengthAt = (index: number): number => (index === 50 ? 2_000_000 : (index % 7) * 900);
    const records = Array.from({ length: 120 }, (_, index) => record(index + 1, 'é'.repeat(lengthAt(index))));
    for (const each of records) await writer.append({ records: [each] });

    for (const after of [0, 13, 50, 51, 119]) {
      same(await store.read(id, after), records.slice(after), `The records after ${after}`);
    }
  },

  async 'notes status and position, also on an append without records'(store, id) {
    const writer = await take(store, id);
    await writer.append({ records: [record(7)] });
    await writer.append({ records: [], status: 'asking', release: true });

    const info = await store.info(id);
    same(info, { id, status: 'asking', position: 7, updatedAt: info?.updatedAt }, 'The info');
    same(Math.abs(Date.now() - Number(info?.updatedAt)) < LONG_MS, true, 'That updatedAt is about now');
    same((await take(store, id)).position, 7, "The next lease's position");
  },

  async 'keeps NUL and lone surrogates in ids, keys, records and commands'(store, id) {
    for (const text of AWKWARD) {
      await (await take(store, id + text)).append({ records: [record(1, text)] });
      same(await store.post(id, item(`k${text}`, `m${text}`)), true, `Posting ${JSON.stringify(text)}`);
    }

    for (const text of AWKWARD) same(await store.read(id + text), [record(1, text)], 'The journal');
    const ids = (await store.list()).map((info) => info.id);
    same(ids.sort(), AWKWARD.map((text) => id + text).sort(), 'The listed ids');
    const items = AWKWARD.map((text) => item(`k${text}`, `m${text}`));
    same(await store.inbox(id), items, 'The inbox');

    await store.release(id, Number((await store.info(id))?.lease?.epoch));
    const consumed = items.slice(0, -1).map(({ key }) => key);
    same(await (await take(store, id)).append({ consumed }), items.slice(-1), 'What still waits');
  },

  async 'keeps the longest id with the longest key'(store) {
    // Halves of surrogate pairs take the most room once escaped, and in this order they compress poorly.
    const units = Array.from({ length: 512 }, (_, index) => 0xd800 + ((index ** 3 % 1031) % 1024));
    const [id, key] = [String.fromCharCode(...units.slice(0, 256)), String.fromCharCode(...units.slice(256))];

    same(await store.post(id, item(key)), true, 'Posting');
    same(await (await take(store, id)).append(), [item(key)], 'The inbox');
    same(await store.post(id, item(key)), false, 'Posting again');
  },

  async 'keeps values of 10 MB'(store, id) {
    const text = '0123456789 é😀\n'.repeat(700_000);
    await store.post(id, item('large', text));
    same(
      await (await take(store, id)).append({ records: [record(1, text)] }),
      [item('large', text)],
      'The inbox',
    );
    same(await store.read(id), [record(1, text)], 'The journal');
  },

  async 'gives the lease to one of many racers'(store, id) {
    for (const state of ['new', 'released', 'run out']) {
      if (state === 'run out') await takeAndOutlive(store, id);
      const winners = (await times(12, () => store.acquire(id, LONG_MS))).filter((lease) => !!lease);
      same(winners.length, 1, `The winners of a lease that is ${state}`);
      same((await store.info(id))?.lease?.epoch, winners[0]!.epoch, 'The epoch in force');
      await store.release(id, winners[0]!.epoch);
    }
  },

  async 'renews a lease until it is released'(store, id) {
    const { epoch } = await take(store, id);
    const before = Number((await store.info(id))?.lease?.until);
    same(await store.renew(id, epoch, 2 * LONG_MS + 0.5), true, 'Renewing');
    same(Number((await store.info(id))?.lease?.until) > before, true, 'That the end moved');

    await store.release(id, epoch);
    same(await store.renew(id, epoch, LONG_MS), false, 'Renewing after release');
  },

  async 'honours a lease that ran out and that nobody took'(store, id) {
    const writer = await takeAndOutlive(store, id);
    await writer.append();
    same(await store.renew(id, writer.epoch, LONG_MS), true, 'Renewing');
    same(await store.acquire(id, LONG_MS), undefined, "Another's lease");
  },

  async 'fences out a writer whose lease was taken over'(store, id) {
    await store.post(id, item('a'));
    const old = await takeAndOutlive(store, id);
    const next = await take(store, id);

    same(await endOf(old.append({ consumed: ['a'], release: true })), 'conflict', 'The late append');
    same(await store.renew(id, old.epoch, LONG_MS), false, 'The late renewal');
    await store.release(id, old.epoch);
    same(await store.read(id), [], 'The journal');
    same(await next.append(), [item('a')], 'What still waits');
  },

  async 'fences out a writer that released its lease'(store, id) {
    const first = await take(store, id);
    await first.append({ release: true });
    same(await endOf(first.append()), 'conflict', 'An append after one that released');

    const second = await take(store, id);
    await store.release(id, second.epoch);
    same(await endOf(second.append()), 'conflict', 'An append after release');
  },

  async 'takes one of many appends at a position, and none at another'(store, id) {
    const writer = await take(store, id);
    const ends = await times(8, (index) =>
      endOf(writer.append({ position: 0, records: [record(index + 1)] })),
    );
    same(ends.toSorted(), [...Array(7).fill('conflict'), 'written'], 'The ends');

    same(await endOf(writer.append({ position: 50, records: [record(51)] })), 'conflict', 'An append ahead');
    same(await store.read(id), [record(ends.indexOf('written') + 1)], 'The journal');
  },

  async 'deletes one session whole, and never reuses its epochs'(store, id) {
    await (await take(store, 'other')).append();
    const old = await take(store, id);
    await old.append();
    await store.post(id, item('a'));
    await store.delete(id);

    same(
      [await store.info(id), await store.read(id), await store.inbox(id)],
      [undefined, [], []],
      'The rest',
    );
    same(await endOf(old.append()), 'conflict', "The holder's append");
    same((await take(store, id)).position, 0, 'The new position');
    same(await endOf(old.append({ position: 0 })), 'conflict', "The old holder's append to the new session");
    same(await store.post(id, item('a')), true, 'Posting an old key');
    same(await store.read('other'), [record(1)], 'The other journal');
  },

  async 'takes each inbox key once, for good, and for each session'(store, id) {
    same((await times(8, () => store.post(id, item('z')))).filter(Boolean).length, 1, 'The posts taken');
    await store.post(id, item('a'));
    same(await store.post(id, item('a', 'changed')), false, 'Posting a waiting key');
    same((await store.info(id))?.position, 0, 'The position of a session with only an inbox');

    const writer = await take(store, id);
    same(writer.inbox, [item('z'), item('a')], "The lease's inbox");
    same(await writer.append({ consumed: ['z'] }), [item('a')], 'What still waits');
    same(await store.post(id, item('z')), false, 'Posting a settled key');
    same(await store.post('other', item('z')), true, 'Posting the key elsewhere');
    same(await store.inbox(id), [item('a')], 'The inbox');
  },

  async 'never hides a post from both the releasing writer and the poster'(store, id) {
    for (let round = 0; round < 60; round++) {
      const writer = await take(store, id);
      const consumed = writer.inbox.map(({ key }) => key);
      const post = (): Promise<SessionInfo | undefined> =>
        store.post(id, item(`k${round}`)).then(() => store.info(id));

      const early = round % 2 === 0 ? post() : undefined;
      const [waiting, seen] = await Promise.all([
        writer.append({ consumed, release: true }),
        early ?? post(),
      ]);
      same(waiting.length === 1 || !seen?.lease, true, 'That one of them saw the other');
    }
  },

  async 'lists the newest first, by status and in pages'(store, id) {
    await times(105, async (index) => {
      await (await take(store, id + index)).append({ status: index < 5 ? 'asking' : 'done', release: true });
    });
    await store.post('only an inbox', item('a'));
    await take(store, 'only a lease');
    const [newest] = await store.list();
    const moved = await take(store, `${id}0`);
    await until('an append has a later time', async () => {
      await moved.append();
      return Number((await store.info(`${id}0`))?.updatedAt) > newest!.updatedAt;
    });

    const all = await store.list({ limit: 200 });
    const stamps = all.map(({ updatedAt }) => updatedAt);
    same([all.length, all[0]], [105, await store.info(`${id}0`)], 'The count and the first');
    same(
      stamps,
      stamps.toSorted((a, b) => b - a),
      'The order',
    );
    same(await store.list(), all.slice(0, 100), 'The default page');

    const asking = all.filter(({ status }) => status === 'asking');
    same(asking.length, 4, 'The count of those that ask');
    same(await store.list({ status: 'asking', after: asking[0] }), asking.slice(1), 'Those that ask');
    for (let from = 7; from <= all.length; from += 7) {
      same(await store.list({ limit: 7, after: all[from - 1] }), all.slice(from, from + 7), 'A later page');
    }
  },

  async 'tells watchers of appends and posts, if it has `watch`'(store, id) {
    const heard: StoreSignal['type'][] = [];
    const dropped: StoreSignal[] = [];
    store.watch?.(id, (signal) => dropped.push(signal))();
    const stop = store.watch?.(id, ({ type }) => heard.push(type));
    if (!stop) return;

    // A signal may be lost while a connection is still being made, so keep giving cause for one.
    const writer = await take(store, id);
    await until('both signals are heard', async () => {
      await writer.append();
      await store.post(id, item(newId('key')));
      return heard.includes('appended') && heard.includes('posted');
    }).finally(stop);
    same(dropped, [], 'What a stopped watcher heard');
  },
};

/**
 * The rules that every `Store` must keep, for any test runner. Each check gets an empty store from `makeStore`
 * and closes it: `for (const { name, run } of storeConformance(makeStore)) test(name, run)`.
 */
export function storeConformance(makeStore: () => Awaitable<Store>): StoreCheck[] {
  return Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const store = await makeStore();
      try {
        await check(store, newId('sess'));
      } finally {
        await store.close?.();
      }
    },
  }));
}
