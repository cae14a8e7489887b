import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sandboxBackend, workspaceTools } from '../../../src/tools/workspace/index.ts';
import { callerOf, folderWith, installed, markedSleep, PATIENTLY } from './harness.ts';

function sandboxed(options: Partial<Parameters<typeof sandboxBackend>[0]> = {}) {
  const { cwd = folderWith() } = options;
  const backend = sandboxBackend({ cwd, ...options });
  onTestFinished(() => backend.close());
  return { ...callerOf(workspaceTools({ cwd, backend })), cwd, backend };
}

function stubPath(path: string) {
  vi.stubEnv('PATH', path);
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function loopbackServer() {
  const seen: unknown[] = [];
  const server = createServer((request, response) => response.end(`hello ${seen.push(request.url)}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { seen, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describe.skipIf(!['bwrap', 'socat', 'curl'].every(installed))(
  'the sandbox (needs bubblewrap, socat and curl)',
  () => {
    test('commands write in the workspace, its other folders and TMPDIR, and nowhere else', async () => {
      const [extra, outside] = [folderWith(), folderWith()];
      const { ok, fails, cwd, backend } = sandboxed({ directories: [extra] });

      const scratch = await ok('Bash', {
        command: `touch "it's" ${extra}/b "$TMPDIR/c" && echo $TMPDIR > /dev/stderr`,
      });
      expect(await fails('Bash', { command: `touch ${outside}/d` })).toMatch('Read-only file system');
      expect(
        [cwd, extra, scratch, outside].map((folder) => readdirSync(folder).filter((name) => name.length < 5)),
      ).toEqual([["it's"], ['b'], ['c'], []]);
      expect(readdirSync(cwd)).toEqual(["it's"]);

      await backend.close();
      expect(existsSync(scratch)).toBe(false);
      expect(await ok('Bash', { command: 'echo again' })).toBe('again');
    });

    test('Write and Edit are confined too, through links as well', async () => {
      const outside = folderWith({ kept: 'old' });
      const { ok, fails, cwd } = sandboxed();
      symlinkSync(outside, `${cwd}/link`);

      await ok('Write', { file_path: 'a', content: 'inside' });
      expect(await ok('Grep', { pattern: 'inside' })).toBe('a');
      await ok('Read', { file_path: 'link/kept' });
      expect(await fails('Edit', { file_path: 'link/kept', old_string: 'old', new_string: '' })).toMatch(
        'outside',
      );
      expect(await fails('Write', { file_path: `${outside}/x/new`, content: '' })).toMatch('outside');
      expect([readdirSync(outside), readFileSync(`${outside}/kept`, 'utf8')]).toEqual([['kept'], 'old']);
    });

    test('a long command full of quotes runs as written', async () => {
      const command = `set -- ${"'a' ".repeat(20_000)}; echo $#; exit 3`;
      expect(await sandboxed().fails('Bash', { command })).toBe('20000\n[Exit code 3]');
    });

    test('no tool can add a git hook', async () => {
      const { fails, cwd } = sandboxed({ cwd: folderWith({ '.git/hooks/sample': '' }) });
      expect(await fails('Bash', { command: 'touch .git/hooks/pre-commit' })).toMatch('Read-only');
      expect(await fails('Write', { file_path: '.git/hooks/pre-commit', content: '' })).toMatch('protects');
      expect(readdirSync(`${cwd}/.git/hooks`)).toEqual(['sample']);
    });

    test('no tool can change or make what is named read-only', async () => {
      const cwd = folderWith({ 'rules/a': 'old' });
      const { fails } = sandboxed({ cwd, readOnly: ['rules', `${cwd}/absent`] });

      for (const command of ['echo new > rules/a', 'mv rules other', 'mkdir -p absent && touch absent/a']) {
        expect(await fails('Bash', { command })).toMatch('Exit code 1');
      }
      expect(await fails('Write', { file_path: 'absent/a', content: '' })).toMatch('protects');
      expect([readdirSync(cwd), readFileSync(`${cwd}/rules/a`, 'utf8')]).toEqual([['rules'], 'old']);
    });

    test('a program in the workspace is found by commands, but never stands in for the sandbox', async () => {
      const cwd = folderWith({ 'bin/bwrap': '#!/bin/sh\necho planted\n' });
      stubPath(`${cwd}/bin:${process.env.PATH}`);
      const { ok } = sandboxed({ cwd });
      await ok('Bash', { command: 'chmod +x bin/bwrap' });
      expect(await ok('Bash', { command: 'echo $SANDBOX_RUNTIME; bwrap' })).toBe('1\nplanted');
    });

    test('each sandbox reaches only its own allowed hosts', async () => {
      const [allowed, other] = [await loopbackServer(), await loopbackServer()];
      const [open, closed] = [sandboxed({ allowedDomains: [allowed.host] }), sandboxed()];
      const get = (host: string, direct = '') => ({
        command: `curl -fsS --noproxy '${direct}' http://${host}/`,
      });

      expect(await open.ok('Bash', get(allowed.host))).toBe('hello 1');
      expect(await open.fails('Bash', get(other.host))).toMatch('403');
      expect(await closed.fails('Bash', get(allowed.host))).toMatch('403');
      expect(await closed.fails('Bash', get(allowed.host, '*'))).toMatch('Exit code 7');
      expect([allowed.seen, other.seen]).toEqual([['/'], []]);
    });

    test('an interrupt ends even a daemon', async () => {
      const sleep = markedSleep();
      const { call, cwd } = sandboxed();
      const controller = new AbortController();
      const command = `trap '' TERM; (setsid ${sleep.command} &); ${sleep.command}`;
      const result = call('Bash', { command }, { signal: controller.signal });

      await vi.waitFor(() => expect(sleep.sleeping()).toBe(2), PATIENTLY);
      controller.abort();
      expect((await result).text).toMatch('Interrupted');
      await vi.waitFor(() => expect(sleep.alive()).toBe(0), PATIENTLY);
      expect(readdirSync(cwd)).toEqual([]);
    });

    test('a program that never closes it still exits, and it tidies up', async () => {
      const script = `
      const { workspaceTools } = await import('./src/tools/workspace/index.ts');
      const { Bash } = workspaceTools({ cwd: process.argv[1], sandbox: true });
      const { signal } = new AbortController();
      await Bash.execute({ command: 'printf $TMPDIR', timeout: 60000 }, { signal, progress: console.log });`;
      const args = ['--import', 'tsx', '--input-type=module', '-e', script, folderWith()];
      const scratch = (await promisify(execFile)(process.execPath, args)).stdout.trim();

      expect(scratch).toMatch('agentchart-sandbox-');
      await vi.waitFor(() => expect(existsSync(scratch)).toBe(false), PATIENTLY);
    });

    test('without bubblewrap it says so, and every tool refuses', async () => {
      const { fails, backend, cwd } = sandboxed();
      stubPath(folderWith());

      await expect(backend.start()).rejects.toMatchObject({
        code: 'invalid_config',
        message: expect.stringMatching(/^The sandbox is unavailable: .*bubblewrap/),
      });
      expect(await fails('Bash', { command: '> ran' })).toMatch('unavailable');
      expect(await fails('Write', { file_path: 'a', content: '' })).toMatch('unavailable');
      expect(readdirSync(cwd)).toEqual([]);
    });

    test('a malformed domain is refused at the start', async () => {
      const { backend } = sandboxed({ allowedDomains: ['https://example.com/path'] });
      await expect(backend.start()).rejects.toThrow(/domain/i);
    });
  },
);
