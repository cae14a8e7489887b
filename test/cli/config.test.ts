import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createAgent } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { workspaceTools } from 'agentchart/workspace';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { loadConfig } from '../../src/cli/config/load.ts';
import { giveConsent, splitByRisk } from '../../src/cli/config/consent.ts';
import { instructionsFor } from '../../src/cli/instructions.ts';
import { divertTelling } from '../../src/cli/output.ts';
import { projectConfigPath, stateFileFor, statePath, userConfigPath } from '../../src/cli/places.ts';
import { machine, obedient, writing } from './harness.ts';

function folders() {
  const { home, project, put } = machine();
  const told = [];
  vi.stubEnv('XDG_CONFIG_HOME', home);
  vi.stubEnv('XDG_STATE_HOME', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  onTestFinished(divertTelling((message) => told.push(message)));

  return {
    home,
    project,
    put,
    told,
    user: (content) => put(join(home, 'agentchart/config.json'), content),
    local: (content) => put(join(project, '.agentchart/config.json'), content),
    load: (flags = {}) => loadConfig(project, flags, false),
  };
}

describe('a configuration file', () => {
  it.each([
    ['a byte order mark and CRLF', '\uFEFF{\r\n  "model": "openai/x"\r\n}\r\n'],
    ['comments and a trailing comma', '// mine\n{ "model": "openai/x", /* more */ }'],
  ])('is read with %s', async (_, content) => {
    const { user, load } = folders();
    user(content);
    expect((await load()).model).toBe('openai/x');
  });

  it.each([
    ['{ "modle": "x" }', /unknown key "modle"\. The keys are model,/],
    ['{ "permissions": { "denny": [] } }', /permissions: unknown key "denny"/],
    ['{ "sandbox": { "allowDomains": [] } }', /sandbox: .*allowedDomains/],
    ['{ "permissions": { "deny": ["Bash"],\n"deny": [] } }', /"deny" is given twice, at line 2/],
    ['{\r\n  "model": sk-secret\r\n}', /not valid JSON: invalid symbol at line 2, column 12$/],
    [Buffer.from('\uFEFF{}', 'utf16le'), /is not UTF-8 text/],
    [`${'['.repeat(100_000)},`, /nests too deeply/],
    ['\r\n', /config\.json is empty$/],
    ['null', /expected object/],
    ['{ "directories": ["C:\\temp\\new"] }', /directories\[0\]: .*each backslash twice/],
    ['{ "mcpServers": { "files": { "comand": "x" } } }', /mcpServers in .*config\.json: files: .*comand/],
  ])('is refused with the cause (%#)', async (content, cause) => {
    const { user, load } = folders();
    user(content);
    await expect(load()).rejects.toThrow(cause);
  });

  it('lies under the flags, while rules add up and a URL stays with its model', async () => {
    const { user, load } = folders();
    user({ model: 'a', baseUrl: 'http://127.0.0.1:1', permissions: { mode: 'explore', deny: ['Bash'] } });

    expect(await load({ model: 'openai/b', mode: 'default', deny: ['Write'] })).toMatchObject({
      model: 'openai/b',
      baseUrl: undefined,
      permissions: { mode: 'default', deny: ['Bash', 'Write'] },
    });
  });
});

describe("a project's file", () => {
  it.each([
    { model: 'openai/x' },
    { baseUrl: 'http://127.0.0.1:1' },
    { fallback: ['xai/x'] },
    { describer: 'xai/x' },
    { mcpServers: { tools: { command: 'true' } } },
    { permissions: { allow: ['Bash'] } },
    { permissions: { mode: 'default' } },
    { sandbox: false },
    { sandbox: { allowedDomains: ['example.com'] } },
    { directories: ['..'] },
    { skills: ['~'] },
  ])('cannot set %j without consent', async (settings) => {
    const { user, local, load, told } = folders();
    user({ sandbox: true, permissions: { mode: 'explore' } });
    const before = await load();
    local(settings);

    expect(await load()).toEqual(before);
    expect(told).toEqual([expect.stringContaining('agentchart trust')]);
  });

  it('restricts without consent', async () => {
    const { local, load, told } = folders();
    const settings = { sandbox: true, permissions: { mode: 'explore', deny: ['Bash'], ask: ['Read'] } };
    local(settings);
    expect(await load()).toMatchObject(settings);
    expect(told).toEqual([]);
  });

  it('keeps consent until a risky setting changes', async () => {
    const { local, load } = folders();
    const settings = { permissions: { allow: ['Edit'] } };
    await giveConsent(local(settings), splitByRisk(settings).risky);

    local({ ...settings, instructions: 'Be brief.' });
    expect((await load()).permissions.allow).toEqual(['Edit']);
    local({ permissions: { allow: ['Edit', 'Bash'] } });
    expect((await load()).permissions.allow).toEqual([]);
  });
});

describe.each([
  ['their usual places', () => ''],
  ['places that the environment names', (home) => join(home, 'xdg')],
])('the files that the command obeys, in %s,', (_, place) => {
  it('are never written unasked, from any workspace', async () => {
    const { home, project } = folders();
    vi.stubEnv('HOME', home);
    for (const name of ['XDG_CONFIG_HOME', 'XDG_STATE_HOME']) vi.stubEnv(name, place(home));

    async function statusOfWriting(path, cwd) {
      mkdirSync(cwd, { recursive: true });
      const agent = createAgent({
        model: scriptedModel(obedient),
        tools: workspaceTools({ cwd }),
        permissions: { mode: 'accept_edits', allow: ['Write'] },
      });
      return (await agent.session().send(writing(path)).result).status;
    }

    const state = ['consent', 'origins'].map((folder) => stateFileFor(folder, 'key'));
    const store = ['sessions.db', 'sessions.db-wal'].map((name) => statePath(name));
    for (const path of [projectConfigPath(project), userConfigPath(), ...state, ...store]) {
      for (const cwd of [project, home, dirname(path)]) {
        expect(await statusOfWriting(path, cwd), `${path} from ${cwd}`).toBe('asking');
      }
    }
    expect(await statusOfWriting('agentchart/agentchart.json', project)).toBe('done');
    expect(await statusOfWriting('shipping.js', statePath('demo', 'shop'))).toBe('done');
  });
});

describe('AGENTS.md', () => {
  it("is read from the repository's root down", async () => {
    const { project, put } = folders();
    put(join(project, '../AGENTS.md'), 'Outside.');
    put(join(project, '.git/HEAD'), '');
    put(join(project, 'AGENTS.md'), '\uFEFFUse tabs.\r\nAlways.\r\n');
    put(join(project, 'app/AGENTS.md'), 'Not here.');

    const instructions = await instructionsFor(join(project, 'app'));
    expect(instructions).toMatch(/\n\nUse tabs\.\nAlways\.\n\n.*\n\nNot here\.$/);
    expect(instructions).not.toContain('Outside');
  });

  it('is refused as UTF-16, which the model would get as noise', async () => {
    const { project, put } = folders();
    put(join(project, 'AGENTS.md'), Buffer.from('\uFEFFUse tabs.', 'utf16le'));
    await expect(instructionsFor(project)).rejects.toThrow(/AGENTS\.md is not UTF-8 text/);
  });

  it.each(['../home/notes.md', '.env'])('is ignored if it links to %s', async (target) => {
    const { project, put, told } = folders();
    put(join(project, target), 'SECRET');
    symlinkSync(target, join(project, 'AGENTS.md'));
    expect(await instructionsFor(project)).not.toContain('SECRET');
    expect(told).toHaveLength(1);
  });
});
