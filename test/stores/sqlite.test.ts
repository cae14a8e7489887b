import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { sqliteStore } from 'agentchart/sqlite';
import { storeConformance } from 'agentchart/testing';
import Database from 'better-sqlite3';
import { execa } from 'execa';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Tables } from '../../src/stores/sqlite/tables.ts';
import { newPath, open, sizeOf } from './sqlite-files.ts';

const item = (key) => ({ key, command: { type: 'interrupt' } });
const failure = (message) => ({ code: 'store_failed', message: expect.stringContaining(message) });
const script = (name) => ['--import', 'tsx', `test/stores/fixtures/${name}.ts`];

describe('the SQLite store', () => {
  for (const { name, run } of storeConformance(() => sqliteStore(newPath()))) {
    it(`${name}`, () => expect(run()).resolves.toBeUndefined());
  }

  it('makes its folders and files for their owner only', async () => {
    const path = join(newPath(), 'deep', 'agent.db');
    await open(path).post('a', item('k'));

    const modes = [dirname(path), path, `${path}-wal`, `${path}-shm`].map(
      (at) => fs.statSync(at).mode & 0o777,
    );
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  it('ignores blanks around the path, as the driver does', async () => {
    const path = newPath();
    await open(`${path}\n`).post('a', item('k'));

    expect(fs.readdirSync(dirname(path))).toEqual(['agent.db', 'agent.db-shm', 'agent.db-wal']);
    expect(fs.statSync(path).mode & 0o777).toBe(0o600);
  });

  it('lets several processes create one file at once and take turns on one session', async () => {
    const path = newPath();
    const children = [1, 2, 3, 4].map(() => execa('node', [...script('take-turns'), path], { ipc: true }));
    await Promise.all(children.map((child) => child.getOneMessage()));
    await Promise.all(children.map((child) => child.sendMessage('go')));
    await Promise.all(children);

    const positions = (await open(path).read('shared')).map(({ position }) => position);
    expect(positions).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
  });

  it("tells a watcher of another connection's writes", async () => {
    const path = newPath();
    const heard = vi.fn();
    const stop = open(path).watch('a', heard);
    await vi.waitUntil(() => heard.mock.calls.length, 10_000); // The first look has nothing to compare with.
    heard.mockClear();

    await open(path).post('a', item('k'));
    await vi.waitFor(() => expect(heard).toHaveBeenCalledWith({ type: 'posted' }), 10_000);
    stop();
  });

  it('finishes queued writes on close, and refuses later ones', async () => {
    const path = newPath();
    const store = open(path);
    const posted = store.post('a', item('k'));
    await store.close();

    expect(await posted).toBe(true);
    expect(await open(path).inbox('a')).toEqual([item('k')]);
    await expect(store.read('a')).rejects.toMatchObject({ code: 'closed' });
    await expect(store.post('a', item('l'))).rejects.toMatchObject({ code: 'closed' });
  });

  it('commits the writes of one moment together', async () => {
    const path = newPath();
    const store = open(path);
    await store.list();
    const before = sizeOf(path);
    await Promise.all(Array.from({ length: 50 }, (_, index) => store.post(`s${index}`, item('k'))));

    expect(sizeOf(path) - before).toBeLessThan(50 * 1024);
  });

  it('leaves no trace of a deleted session in the file', async () => {
    const path = newPath();
    const store = open(path);
    await store.post('a', { key: 'k', command: { type: 'send', message: 'confidential '.repeat(2000) } });
    await store.delete('a');
    await store.close();

    expect(fs.readFileSync(path).includes('confidential')).toBe(false);
  });

  it('empties the log on close, though another connection is open', async () => {
    const path = newPath();
    const store = open(path);
    await open(path).list();
    await store.post('a', item('k'));
    await store.close();

    expect(fs.statSync(`${path}-wal`).size).toBe(0);
  });

  it('does not repeat a write when its own housekeeping meets a lock', async () => {
    const look = vi.spyOn(Tables.prototype, 'anyLeased').mockImplementationOnce(() => {
      throw new Database.SqliteError('database is locked', 'SQLITE_BUSY_RECOVERY');
    });
    onTestFinished(() => look.mockRestore());
    const store = open();

    for (let index = 0; index < 100; index++) expect(await store.post('a', item(`k${index}`))).toBe(true);
    expect(look).toHaveBeenCalled();
  });

  it('waits for a lock without blocking, and names it when it lasts', async () => {
    const path = newPath();
    const [patient, hasty] = [open(path), open(path, { lockTimeoutMs: 20 })];
    await patient.list();
    const other = new Database(path).exec('begin immediate');

    const waiting = patient.post('a', item('patient'));
    await expect(hasty.post('a', item('hasty'))).rejects.toMatchObject(failure('locked'));
    other.close();
    await waiting;
    expect(await hasty.inbox('a')).toEqual([item('patient')]);
  });

  it('reports a disk that takes no more, and keeps all that it acknowledged', async () => {
    const path = newPath();
    const limited = ['-c', 'ulimit -f 2000 && exec node "$@"', 'sh', ...script('fill'), path];
    const { error, acknowledged } = JSON.parse((await execa('sh', limited)).stdout);

    expect(error).toMatchObject(failure('full'));
    expect(acknowledged).toBeGreaterThan(0);
    expect(await open(path).inbox('a')).toHaveLength(acknowledged);
  });

  it('drops the whole of a write that was torn, and appends after what came before', async () => {
    const [path, torn] = [newPath(), newPath()];
    const store = open(path);
    const { epoch } = await store.acquire('a', 60_000);
    const write = (position, text) => {
      const records = [{ position: position + 1, text }];
      return { epoch, position, records, status: 'running', consumed: [], release: false };
    };
    await store.append('a', write(0, 'kept'));
    await store.append('a', write(1, 'lost '.repeat(5000)));

    fs.copyFileSync(path, torn);
    fs.writeFileSync(`${torn}-wal`, fs.readFileSync(`${path}-wal`).subarray(0, -100));
    const survivor = open(torn);
    await survivor.append('a', write(1, 'next'));

    expect((await survivor.read('a')).map(({ text }) => text)).toEqual(['kept', 'next']);
  });

  it('says that a row is damaged, and still reads other sessions', async () => {
    const path = newPath();
    const store = open(path);
    for (const id of ['a', 'b']) {
      const lease = await store.acquire(id, 60_000);
      const records = [{ position: 1 }];
      await store.append(id, { ...lease, records, status: 'done', consumed: [], release: true });
    }
    new Database(path).exec('update journal set records = substr(records, 1, 5) where session = 1').close();

    await expect(store.read('a')).rejects.toMatchObject(failure('damaged'));
    expect(await store.read('b')).toEqual([{ position: 1 }]);
  });

  it('reports a read-only file', async () => {
    const path = newPath();
    const store = open(path);
    await store.list();
    await store.close();
    fs.chmodSync(dirname(path), 0o777);
    fs.chmodSync(path, 0o444);

    const { error } = JSON.parse((await execa('node', [...script('fill'), path, 'unprivileged'])).stdout);
    expect(error).toMatchObject(failure('read-only'));
  });

  it.each(['', '-wal'])('stops when agent.db%s is deleted from under it', async (suffix) => {
    const path = newPath();
    const store = open(path);
    await store.post('a', item('k'));
    fs.rmSync(path + suffix);

    await expect(store.post('a', item('l'))).rejects.toMatchObject(failure('was deleted'));
    await expect(store.read('a')).rejects.toMatchObject(failure('was deleted'));
  });

  it.each([
    ['not a database', (path) => fs.writeFileSync(path, 'my notes\n'.repeat(200))],
    ["another program's database", (path) => new Database(path).exec('create table mine (a)').close()],
  ])('leaves a file alone that is %s', async (reason, make) => {
    const path = newPath();
    make(path);
    const before = fs.readFileSync(path);

    await expect(open(path).post('a', item('k'))).rejects.toMatchObject(failure(reason));
    expect(fs.readFileSync(path).equals(before)).toBe(true);
  });

  it('refuses a schema from a later release', async () => {
    const path = newPath();
    await open(path).list();
    new Database(path).exec('pragma user_version = 99').close();

    await expect(open(path).list()).rejects.toMatchObject({ code: 'unsupported_version' });
  });

  it('refuses a folder, a blank path, a URL and a misspelt option', async () => {
    await expect(open(dirname(newPath())).list()).rejects.toMatchObject(failure('cannot be opened'));
    expect(() => sqliteStore(' ')).toThrow('must not be blank');
    expect(() => sqliteStore('postgres://localhost/agents')).toThrow('not a URL');
    expect(() => sqliteStore('a.db', { lockTimeout: 1 })).toThrow('lockTimeout');
  });
});
