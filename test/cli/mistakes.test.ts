import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { createAgent } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it } from 'vitest';
import { machine, obedient, served, writing } from './harness.ts';

const KEY = 'sk-wrong-0123456789abcdef';

/** Root may write anywhere, until it gives up this capability. */
const UNPRIVILEGED =
  process.getuid?.() === 0 ? ['setpriv', '--bounding-set=-dac_override', '--inh-caps=-dac_override'] : [];
const canBeRefused = spawnSync('env', [...UNPRIVILEGED, 'true']).status === 0;

function expectOneLine(result, cause, exitCode) {
  expect(result.stderr).toMatch(/^agentchart: .*$/);
  expect(result.stderr).toMatch(cause);
  expect(result.stderr).not.toContain(KEY);
  expect(result).toMatchObject({ stdout: '', exitCode });
}

describe('a mistake gets one line, with no key in it', () => {
  const unknownModel = { type: 'status', status: 404, message: 'The model `test-model` does not exist' };

  it.each([
    ['no key at all', () => ['-p', 'hi'], /no model.*ANTHROPIC_API_KEY/, 2],
    [
      'no key for the model',
      () => ['-m', 'openai/x', '-p', 'hi'],
      /no key for openai\/x\. Set OPENAI_API_KEY\.$/,
      2,
    ],
    ['an unknown provider', () => ['-m', 'antropic/x'], /names no provider.*anthropic/, 2],
    [
      'a wrong key',
      (flags) => [...flags, '-p', 'hi'],
      /401.*Check AGENTCHART_API_KEY/,
      1,
      { apiKey: 'sk-right' },
    ],
    ['an unknown model', (flags) => [...flags, '-p', 'hi'], /does not exist/, 1, { faults: [unknownModel] }],
    [
      'a URL without /v1',
      (flags) => [...flags.with(3, flags[3].replace('/v1', '')), '-p', 'hi'],
      /\/v1/,
      1,
      { faults: [{ type: 'status', status: 404, message: 'Not Found' }] },
    ],
    [
      "a proxy's page",
      (flags) => [...flags, '-p', 'hi'],
      /^[^<]*web page[^<]*$/,
      1,
      { faults: [{ type: 'html', status: 403 }] },
    ],
    [
      "a proxy's page that is tried again",
      (flags) => [...flags, '-p', 'hi'],
      /web page \(HTTP 502/,
      1,
      { faults: Array(10).fill({ type: 'html' }) },
    ],
    ['a misspelt option', () => [`--modle=${KEY}`], /unknown option '--modle'/, 2],
    ['a misspelt command', () => ['sesions'], /unknown command 'sesions'.*sessions/, 2],
    [
      'a port that is taken',
      (flags) => ['serve', '--port', new URL(flags[3]).port],
      /address already in use/,
      2,
    ],
    ['a rule that cannot match', (flags) => [...flags, '--deny', 'Bsah', '-p', 'hi'], /Bsah/, 2],
    [
      'a store that cannot be made',
      (flags) => [...flags, '--store', '/dev/null/x.db', '-p', 'hi'],
      /\/dev\/null/,
      1,
    ],
  ])('%s', async (_, args, cause, exitCode, options = {}) => {
    const { flags } = await served(obedient, options);
    const result = await machine().run(args(flags), { env: { AGENTCHART_API_KEY: KEY } });
    expectOneLine(result, cause, exitCode);
  });

  it('a misspelt rule beside toolsets, whose own rules pass', async () => {
    const { run, put, home } = machine();
    put(join(home, '.config/agentchart/config.json'), {
      skills: ['.'],
      permissions: { allow: ['mcp__files__*', 'Skill'], deny: ['Bsah(rm:*)'] },
    });
    const { flags } = await served();
    expectOneLine(await run([...flags, '-p', 'hi']), /did you mean "Bash\(rm:\*\)"/, 2);
  });

  it('a snapshot in place of an export', async () => {
    const session = createAgent({ model: scriptedModel(['Hello']) }).session();
    await session.send('Hi').result;
    const input = JSON.stringify(await session.snapshot());
    expectOneLine(await machine().run(['import', '-'], { input }), /is a snapshot/, 2);
  });

  it.each([
    ['as UTF-16', Buffer.from('\uFEFF{}', 'utf16le'), /config\.json is not UTF-8 text/],
    ['with bare backslashes', '{\r\n"skills": ["C:\\skills"]\r\n}', /config\.json .* line 2.*backslash/],
  ])('a file of settings saved on Windows %s', async (_, content, cause) => {
    const { run, put, home } = machine();
    put(join(home, '.config/agentchart/config.json'), content);
    expectOneLine(await run(['-p', 'hi']), cause, 2);
  });
});

describe.skipIf(!canBeRefused)('a read-only folder (needs setpriv when run as root)', () => {
  it.each([
    ['home', [], /Cannot write in .*permission denied\. Set XDG_STATE_HOME/],
    ['project', ['--store', 'x.db'], /x\.db.*permission denied/],
  ])('as the %s gets one line', async (folder, args, cause) => {
    const here = machine();
    const { server, flags } = await served();
    chmodSync(here[folder], 0o555);

    expectOneLine(await here.run([...flags, ...args, '-p', 'hi'], { under: UNPRIVILEGED }), cause, 1);
    expect(server.requests).toEqual([]);
  });

  it('as the home of the served demonstration gets one line', async () => {
    const { run, home } = machine();
    chmodSync(home, 0o555);

    const result = await run(['serve', '--port', '0'], { under: UNPRIVILEGED });
    expectOneLine(result, /Cannot write in .*permission denied\. Set XDG_STATE_HOME/, 1);
  });

  it('as the workspace fails a write by the name of its file', async () => {
    const { run, project } = machine();
    const { flags } = await served();
    chmodSync(project, 0o555);

    const args = [...flags, '--mode', 'accept_edits', '-p', writing('a.txt')];
    expect((await run(args, { under: UNPRIVILEGED })).stdout).toMatch(
      /Cannot write a\.txt: permission denied$/,
    );
  });
});
