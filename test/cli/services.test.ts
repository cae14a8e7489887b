import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DEMO_MESSAGE } from '../../src/cli/demo/script.ts';
import { canStartPostgres, startPostgres } from '../support/postgres.ts';
import { machine, PATIENCE, recorded, served, writing } from './harness.ts';

/** `agentchart serve` in a child process, and a way to call its API. */
async function serving({ run }, args, options = {}) {
  const child = run(['serve', '--port', '0', ...args], options);
  const said = recorded(child.stdout);
  await expect.poll(said, PATIENCE).toContain('API');
  const studio = new URL(/Studio +(\S+)/.exec(said())[1]);
  const fragment = Object.fromEntries(new URLSearchParams(studio.hash.slice(1)));
  const [, base] = /API +(\S+)/.exec(said());

  async function api(path, body) {
    const headers = { authorization: `Bearer ${fragment.token}`, 'content-type': 'application/json' };
    const response = await fetch(base + path, {
      headers,
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    return { status: response.status, body: await response.json() };
  }

  return {
    fragment,
    api,
    send: (id, message) => api(`/sessions/${id}/messages`, { message }),
    async answer(id, kind, answer) {
      const pending = async () => (await api(`/sessions/${id}`)).body.pending[0];
      await expect.poll(pending, PATIENCE).toMatchObject({ kind });
      return api(`/sessions/${id}/answers`, { answers: { [(await pending()).id]: answer } });
    },
    reaches: (id, status) =>
      expect.poll(async () => (await api(`/sessions/${id}`)).body.status, PATIENCE).toBe(status),
    stop: () => (child.kill('SIGTERM'), child),
  };
}

describe('serve', () => {
  it('serves the demonstration when there is no model, across a restart', async () => {
    const here = machine();
    const first = await serving(here, []);
    expect(first.fragment).toEqual({ token: expect.any(String), draft: DEMO_MESSAGE });
    const { id } = (await first.api('/sessions', {})).body;
    await first.send(id, 'Hello');
    await first.answer(id, 'question', { type: 'answer', text: '99 euros' });
    await first.reaches(id, 'asking');
    expect(await first.stop()).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('scripted') });

    const second = await serving(here, []);
    await second.answer(id, 'approval', { type: 'approve' });
    await second.reaches(id, 'done');
    expect(readFileSync(join(here.home, '.local/state/agentchart/demo/shop/shipping.js'), 'utf8')).toContain(
      '= 99;',
    );
  });

  it('keeps a chosen token out of the address that it prints', async () => {
    const server = await serving(machine(), ['--demo'], { env: { AGENTCHART_TOKEN: 'mine' } });
    expect(server.fragment).toEqual({ draft: DEMO_MESSAGE });
  });

  it.each([
    [['--demo'], /--demo cannot be used with --workers$/],
    [[], /^agentchart: There is no model\.[^\n]*$/],
  ])('does not leave the demonstration to workers (%j)', async (flags, cause) => {
    const store = ['--store', 'postgres://127.0.0.1:1/unused'];
    const result = await machine().run(['serve', '--port', '0', '--workers', ...store, ...flags]);
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(cause) });
  });

  it("runs neither another folder's session nor one whose rules it lacks", async () => {
    const here = machine();
    const { flags } = await served();
    const paused = await Promise.all([
      here.run([...flags, '--json', writing('a.txt')], { cwd: here.elsewhere }),
      here.run([...flags, '--deny', 'Bash', '--json', writing('a.txt')]),
    ]);
    const server = await serving(here, flags);
    expect(server.fragment).toEqual({ token: expect.any(String) });
    expect((await server.api('/sessions')).body.sessions).toEqual([]);

    for (const { stdout } of paused) {
      const { sessionId } = JSON.parse(stdout.split('\n')[0]);
      const { body } = await server.answer(sessionId, 'approval', { type: 'approve' });
      expect(JSON.stringify(body)).toContain('cannot run here');
      await server.reaches(sessionId, 'asking');
    }
  });
});

describe.skipIf(!canStartPostgres)('worker (needs PostgreSQL)', () => {
  it("runs a server's sessions, and finishes a running command on SIGTERM", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());
    const here = machine();
    const flags = [...(await served()).flags, '--store', postgres.url, '--mode', 'bypass'];
    const worker = here.run(['worker', ...flags]);
    const told = recorded(worker.stderr);
    const server = await serving(here, [...flags, '--workers']);

    const { id } = (await server.api('/sessions', {})).body;
    await server.send(
      id,
      'Bash {"command":"echo $PPID > started; until [ -e go ]; do sleep 0.05; done; echo finished"}',
    );
    await expect.poll(() => here.read('started'), PATIENCE).toBe(`${worker.pid}\n`);
    worker.kill('SIGTERM');
    await expect.poll(told, PATIENCE).toContain('Draining');
    here.put(join(here.project, 'go'), '');

    expect((await worker).exitCode).toBe(0);
    expect((await here.run(['show', id, '--store', postgres.url])).stdout).toMatch(/✓ Bash .*\n {2}finished/);
    await server.stop();
  });
});
