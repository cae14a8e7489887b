import { spawn } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, installed, markedSleep, PATIENTLY, workspaceWith } from './harness.ts';

describe('output', () => {
  test.each([
    ['echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr', '1\n2\n3\n4'],
    ['cat; read line || echo no input', 'no input'],
    ['true & wait; echo $#', '0'],
    ['true', '[No output]'],
    [`printf '\\303'; sleep 0.05; printf '\\251'`, 'é'],
  ])('%s', async (command, text) => {
    expect(await workspaceWith().ok('Bash', { command })).toBe(text);
  });

  test.each([
    ['echo bad; exit 3', /^bad\n\[Exit code 3]$/],
    ['-x', /-x: command not found/],
    ['kill -TERM $$', /^\[Ended by SIGTERM]$/],
    ['echo "open', /unexpected EOF.*\[Exit code 2]$/s],
  ])('%s is an error with a known outcome', async (command, text) => {
    const result = await workspaceWith().call('Bash', { command });
    expect(result).toMatchObject({ isError: true, text: expect.stringMatching(text) });
    expect(result.outcomeUnknown).toBeUndefined();
  });

  test('streams while the command still runs', async () => {
    const { ok, path } = workspaceWith();
    const pieces: string[] = [];
    const progress = (text: string) => {
      pieces.push(text);
      writeFileSync(path('heard'), '');
    };
    await ok(
      'Bash',
      { command: 'echo first; until [ -e heard ]; do sleep 0.01; done; echo last' },
      { progress },
    );
    expect(pieces).toEqual(['first\n', 'last\n']);
  });

  test('keeps the head and tail of a flood, and bounds each piece of progress', async () => {
    let longest = 0;
    const progress = (text: string) => (longest = Math.max(longest, text.length));
    const command = 'echo start; yes | head -c 50000000; echo finish';
    const text = await workspaceWith().ok('Bash', { command }, { progress });

    expect(text).toMatch(/^start\n[y\n]+\[… 49970013 characters omitted …][y\n]+finish$/);
    expect(longest).toBeLessThan(4100);
  });
});

describe('surroundings', () => {
  test('every call starts in the workspace, and says so if it is gone', async () => {
    const { ok, fails, cwd } = workspaceWith();
    await ok('Bash', { command: 'cd /' });
    expect(await ok('Bash', { command: 'pwd' })).toBe(cwd);
    rmSync(cwd, { recursive: true });
    expect(await fails('Bash', { command: 'pwd' })).toMatch('no longer exists');
  });

  test('model keys are left out unless they are given', async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    const keys = [
      'ANTHROPIC_API_KEY',
      'ANTHROPIC_AUTH_TOKEN',
      'OPENAI_API_KEY',
      'GROQ_API_KEY',
      'SERPAPI_KEY',
    ];
    for (const name of [...keys, 'DROPPED']) vi.stubEnv(name, 'marker-secret');
    vi.stubEnv('ORDINARY', 'marker-plain');

    const { ok } = workspaceWith({}, { env: { MAPS_API_KEY: 'marker-given', DROPPED: undefined } });
    expect(await ok('Bash', { command: 'env | grep =marker- | sort' })).toBe(
      'MAPS_API_KEY=marker-given\nORDINARY=marker-plain',
    );
  });

  test('an inherited CDPATH does not send cd elsewhere', async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('CDPATH', folderWith({ 'src/other': '' }));
    expect(await workspaceWith({ 'src/own': '' }).ok('Bash', { command: 'cd src && ls' })).toBe('own');
  });

  test('refuses an oversized command or timeout, and a missing shell', async () => {
    const { fails } = workspaceWith({}, { env: { PATH: folderWith() } });
    expect(await fails('Bash', { command: 'x'.repeat(200_000) })).toMatch('put it in a file');
    expect(await fails('Bash', { command: 'true', timeout: 600_001 })).toMatch('timeout');
    expect(await fails('Bash', { command: 'true' })).toMatch('bash ENOENT');
  });
});

describe('ending', () => {
  async function interrupt(line: (sleep: string) => string) {
    const sleep = markedSleep();
    const controller = new AbortController();
    const call = workspaceWith().call(
      'Bash',
      { command: line(sleep.command) },
      { signal: controller.signal },
    );
    await vi.waitFor(() => expect(sleep.sleeping()).toBeGreaterThan(0), PATIENTLY);
    controller.abort();

    const result = await call;
    await vi.waitFor(() => expect(sleep.alive()).toBe(0), PATIENTLY);
    return result;
  }

  test('returns when the shell exits, and ends a background child that holds its output', async () => {
    const sleep = markedSleep();
    expect(await workspaceWith().ok('Bash', { command: `${sleep.command} & echo done` })).toBe('done');
    await vi.waitFor(() => expect(sleep.alive()).toBe(0), PATIENTLY);
  });

  test('a timeout leaves the outcome unknown', async () => {
    const sleep = markedSleep();
    expect(
      await workspaceWith().call('Bash', { command: `${sleep.command} | cat`, timeout: 200 }),
    ).toMatchObject({
      isError: true,
      outcomeUnknown: true,
      text: expect.stringContaining('Timed out after 200 ms'),
    });
    await vi.waitFor(() => expect(sleep.alive()).toBe(0), PATIENTLY);
  });

  test('a command without a timeout of its own is stopped after two minutes', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const command = `echo started; ${markedSleep().command}`;
    const progress = () => void vi.advanceTimersByTime(120_000);

    const { text } = await workspaceWith().call('Bash', { command }, { progress });
    expect(text).toContain('Timed out after 120000 ms');
  });

  test('an interrupt keeps the output, and ends children that ignore SIGTERM', async () => {
    const result = await interrupt((sleep) => `echo so far; trap '' TERM; ${sleep} & (${sleep}; ${sleep})`);
    expect(result.text).toMatch(/^so far\n\[Interrupted/);
  });

  test.skipIf(!installed('setsid')).each(['timeout 200', 'setsid'])(
    'an interrupt reaches a child that left the group with %s (needs Linux)',
    async (wrapper) => {
      expect((await interrupt((sleep) => `${wrapper} ${sleep}; true`)).isError).toBe(true);
    },
  );

  test.each(['SIGTERM', 'SIGKILL'] as const)('a command ends when its host gets %s', async (signal) => {
    const sleep = markedSleep();
    const script = `
      const { hostBackend } = await import('./src/tools/workspace/backends/host.ts');
      const { signal } = new AbortController();
      await hostBackend.shell(process.env.LINE, { cwd: '.', env: process.env, signal, onOutput: () => console.log() });`;
    const host = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], {
      env: { ...process.env, LINE: `${sleep.command} & echo; ${sleep.command}` },
    });
    onTestFinished(() => void host.kill());

    await new Promise((resolve) => host.stdout.once('data', resolve));
    await vi.waitFor(() => expect(sleep.sleeping()).toBe(2), PATIENTLY);
    host.kill(signal);
    await vi.waitFor(() => expect(sleep.alive()).toBe(0), PATIENTLY);
  });
});
