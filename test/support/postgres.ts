import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

const NOBODY = 65_534;
const DEBIAN = '/usr/lib/postgresql';

const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
const binaries = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...versions.map((name) => join(DEBIAN, name, 'bin')),
]
  .filter(Boolean)
  .find((folder) => fs.existsSync(join(folder, 'initdb')));

/** Whether a throwaway cluster can be started. */
export const canStartPostgres = binaries !== undefined;
/** Whether `findPostgres` has a database to offer. */
export const hasPostgres = canStartPostgres || Boolean(process.env.AGENTCHART_POSTGRES_URL);

/** A database to test against. */
export interface Postgres {
  url: string;
  stop(): Promise<void>;
}

/** A cluster of our own, which may be shut down and started again. */
export interface Cluster extends Postgres {
  /** Stops it without a checkpoint: the next start recovers from the log. */
  crash(): Promise<void>;
  start(): Promise<void>;
}

/** A loopback port that nothing listens on. */
export async function freePort(): Promise<number> {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function whenReady(server: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    let last = '';
    server.once('error', reject).once('close', () => reject(new Error(`PostgreSQL did not start: ${last}`)));
    createInterface(server.stderr!).on('line', (line) => {
      last = line;
      if (line.includes('ready to accept connections')) resolve();
    });
  });
}

/** Starts a cluster on loopback in a temporary folder, which `stop` removes. */
export async function startPostgres(): Promise<Cluster> {
  if (!binaries) throw new Error(`PostgreSQL is not installed: no initdb on PATH or under ${DEBIAN}`);

  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const folder = fs.mkdtempSync(join(tmpdir(), 'agentchart-postgres-'));
  if (user) fs.chownSync(folder, user.uid, user.gid);
  const options = { cwd: folder, ...user };

  const [port, password] = [await freePort(), crypto.randomUUID()];
  fs.writeFileSync(join(folder, 'password'), password);
  const setup = '-D data -U agent -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync';
  await promisify(execFile)(join(binaries, 'initdb'), setup.split(' '), options);

  // A child of ours, not a daemon, so that Ctrl-C ends it too.
  const settings = `-D data -h 127.0.0.1 -p ${port} -N 200 --unix_socket_directories=`;
  let server: ChildProcess | undefined;

  const cluster: Cluster = {
    url: `postgres://agent:${password}@127.0.0.1:${port}/postgres`,
    start() {
      server = spawn(join(binaries, 'postgres'), settings.split(' '), options);
      return whenReady(server);
    },
    async crash() {
      if (server?.kill('SIGQUIT')) await once(server, 'exit');
    },
    async stop() {
      await cluster.crash();
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
  await cluster.start();
  return cluster;
}

/** The database at `AGENTCHART_POSTGRES_URL`, or else a throwaway cluster. */
export async function findPostgres(): Promise<Postgres> {
  const url = process.env.AGENTCHART_POSTGRES_URL;
  return url ? { url, stop: async () => {} } : startPostgres();
}

/** The name of a schema that does not exist yet. */
export function newSchema(): string {
  return `test_${crypto.randomUUID().slice(0, 8)}`;
}
