// The packed package, installed in an empty folder as a user would. It needs the npm registry.
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';

const root = fileURLToPath(new URL('../..', import.meta.url));
const manifest = JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8'));
const entries = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => `agentchart${path.slice(1)}`);

const app = fs.mkdtempSync(join(tmpdir(), 'agentchart-app-'));
const tarball = join(app, `agentchart-${manifest.version}.tgz`);
const inCheckout = execa({ cwd: root, preferLocal: true });
const npm = execa({ cwd: app });
// No key and no setting of whoever runs the tests.
const inApp = execa({
  cwd: app,
  extendEnv: false,
  env: { PATH: process.env.PATH, HOME: app },
  stdin: 'ignore',
});
const command = join(app, 'node_modules/.bin/agentchart');

beforeAll(async () => {
  await inCheckout`npm pack --pack-destination ${app}`;
  fs.writeFileSync(join(app, 'package.json'), '{ "type": "module", "private": true }');
  await npm`npm install --ignore-scripts --no-audit --prefer-offline ${tarball} xstate@5 zod@4 @types/node@20`;
  // The checkout has already compiled the one native addon, which takes over a minute.
  const addon = 'node_modules/better-sqlite3/build';
  fs.cpSync(join(root, addon), join(app, addon), { recursive: true });
});
afterAll(() => fs.rmSync(app, { recursive: true }));

test('passes publint and attw', async () => {
  expect((await inCheckout`publint run ${tarball} --strict`).exitCode).toBe(0);
  expect((await inCheckout`attw ${tarball} --profile esm-only`).exitCode).toBe(0);
});

test.each(['xstate', 'zod'])("shares the app's copy of %s", async (name) => {
  const { stdout } = await npm`npm ls ${name} --all --parseable`;
  expect(stdout.split('\n')).toHaveLength(1);
});

test.each(entries)('imports %s without the optional peers', async (entry) => {
  const code = `console.log(Object.keys(await import('${entry}')).length)`;
  expect(Number((await inApp`node --input-type=module --eval ${code}`).stdout)).toBeGreaterThan(0);
});

test('plays the demonstration', async () => {
  expect((await inApp`${command}`).stdout).toContain('scripted');
});

test('serves the studio', async () => {
  const server = inApp({ reject: false, all: true })`${command} serve --demo --port 0`;
  onTestFinished(async () => {
    server.kill();
    await server;
  });
  let origin;
  for await (const line of createInterface(server.all))
    if ((origin = /http:\/\/[\d.:]+/.exec(line)?.[0])) break;

  const page = await (await fetch(origin)).text();
  const script = await fetch(new URL(/src="([^"]+\.js)"/.exec(page)[1], origin));
  expect(script.headers.get('content-type')).toContain('javascript');
});

test('has working types in every entry point', async () => {
  const peers = Object.entries(manifest.peerDependencies).map(([name, range]) => `${name}@${String(range)}`);
  await npm`npm install --ignore-scripts --no-audit --prefer-offline ${peers} @types/pg`;

  const imports = entries.map((entry, index) => `export * as entry${index} from '${entry}';`);
  fs.writeFileSync(join(app, 'entries.ts'), imports.join('\n'));
  fs.copyFileSync(join(root, 'examples/quick-start.ts'), join(app, 'quick-start.ts'));
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    types: ['node'],
    skipLibCheck: true,
    outDir: 'out',
  };
  fs.writeFileSync(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions }));

  expect((await inCheckout({ reject: false })`tsc --project ${app}`).stdout).toBe('');
  expect((await inApp`node out/quick-start.js`).stdout).toContain('Refunded 2400 cents');
});
