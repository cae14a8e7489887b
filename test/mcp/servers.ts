import { execFileSync, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { onTestFinished, vi } from 'vitest';
import { scratchFolder } from '../toolset-probe.ts';
import { testServer } from './fixtures/test-server.mjs';

const require = createRequire(import.meta.url);

export const EVERYTHING = require.resolve('@modelcontextprotocol/server-everything/dist/index.js');
export const FILESYSTEM = require.resolve('@modelcontextprotocol/server-filesystem/dist/index.js');

export const fixture = (name) => join(import.meta.dirname, 'fixtures', name);
export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });

/** Options that start the test server as a child process, and a view of its log. */
export function stdioServer(behaviour = {}, { launcher = false } = {}) {
  const logFile = join(scratchFolder(), 'log');
  writeFileSync(logFile, '');

  const log = () => readFileSync(logFile, 'utf8').split('\n').filter(Boolean);
  const args = [fixture('stdio-server.mjs'), JSON.stringify({ ...behaviour, logFile })];
  return {
    options: {
      name: 't',
      command: process.execPath,
      args: launcher ? [fixture('launcher.mjs'), ...args] : args,
    },
    log,
    pids: () => log().flatMap((line) => (line.startsWith('start ') ? Number(line.slice(6)) : [])),
  };
}

/** The test server over streamable HTTP. `intercept` may answer a request first, and then returns true. */
export async function httpServer(behaviour = {}, intercept = async (_request, _response) => false) {
  const log = [];
  const sessions = new Map();

  async function handle(request, response) {
    if (await intercept(request, response)) return;

    const id = request.headers['mcp-session-id'];
    if (id && !sessions.has(id)) return response.writeHead(404).end('Session not found');
    if (id) return sessions.get(id).handleRequest(request, response);

    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: behaviour.json,
      onsessioninitialized: (created) => void sessions.set(created, transport),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    log.push('start');
    await testServer({ ...behaviour, log: (line) => log.push(line) }).connect(transport);
    return transport.handleRequest(request, response);
  }

  const server = createServer((request, response) => void handle(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  return { options: { name: 't', url }, log: () => log, sessions, server };
}

/** server-everything on a loopback port. */
export async function everythingOver(transport, port = 0) {
  const child = fork(EVERYTHING, [transport], {
    execArgv: ['--import', fixture('loopback-only.mjs')],
    env: { PORT: String(port) },
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  const [address] = await once(child, 'message');

  return {
    ...address,
    url: `http://${address.address}:${address.port}/${transport === 'sse' ? 'sse' : 'mcp'}`,
    stop: () => {
      child.kill('SIGKILL');
      return exited;
    },
  };
}

/** A process that has ended but was not reaped does not count. */
export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).includes('Z');
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}

/** Moves the clock that backoff and caches go by, and leaves timers alone. */
export function movableClock() {
  const real = performance.now.bind(performance);
  let ahead = 0;
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => real() + ahead);
  onTestFinished(() => spy.mockRestore());
  return (ms) => (ahead += ms);
}
