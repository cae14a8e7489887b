import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { sqliteStore } from 'agentchart/sqlite';
import { onTestFinished } from 'vitest';

/** The path of a database in a folder of its own, which goes with the test. */
export function newPath() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'agentchart-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return join(folder, 'agent.db');
}

/** A store that closes with the test. */
export function open(path = newPath(), options = {}) {
  const store = sqliteStore(path, options);
  onTestFinished(() => store.close());
  return store;
}

/** The bytes of a database and its log. */
export const sizeOf = (path) =>
  fs.readdirSync(dirname(path)).reduce((sum, file) => sum + fs.statSync(join(dirname(path), file)).size, 0);
