import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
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
  /** `immediate` is a crash: the next start recovers from the log. */
  halt(mode?: 'fast' | 'immediate'): Promise<void>;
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

/** Starts a cluster on loopback in a temporary folder, which `stop` removes. */
export async function startPostgres(): Promise<Cluster> {
  if (!binaries) throw new Error(`PostgreSQL is not installed: no initdb on PATH or under ${DEBIAN}`);

  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const folder = fs.mkdtempSync(join(tmpdir(), 'agentchart-postgres-'));
  if (user) fs.chownSync(folder, user.uid, user.gid);
  const run = async (program: string, ...args: string[]): Promise<void> => {
    await promisify(execFile)(join(binaries, program), ['-D', 'data', ...args], { cwd: folder, ...user });
  };

  const [port, password] = [await freePort(), crypto.randomUUID()];
  fs.writeFileSync(join(folder, 'password'), password);
  await run(
    'initdb',
    '-U',
    'agent',
    '-A',
    'scram-sha-256',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--no-locale',
    '-N',
  );
  fs.appendFileSync(
    join(folder, 'data', 'postgresql.conf'),
    `listen_addresses = '127.0.0.1'\nport = ${port}\nunix_socket_directories = ''\nmax_connections = 200\n`,
  );

  const cluster: Cluster = {
    url: `postgres://agent:${password}@127.0.0.1:${port}/postgres`,
    start: () => run('pg_ctl', '-l', 'log', '-w', 'start'),
    halt: (mode = 'fast') => run('pg_ctl', '-m', mode, '-w', 'stop'),
    async stop() {
      if (fs.existsSync(join(folder, 'data', 'postmaster.pid'))) await cluster.halt('immediate');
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
