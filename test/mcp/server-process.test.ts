import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mcp } from 'agentchart/mcp';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { probe, scratchFolder } from '../toolset-probe.ts';
import { fixture, isRunning, stdioServer, until } from './servers.ts';

const stubborn = (behaviour) => stdioServer({ stubborn: true, ...behaviour }, { launcher: true });

describe('a server behind a launcher that ignores TERM', () => {
  it('is gone once the toolset is closed', async () => {
    const remote = stubborn();
    const server = probe(mcp(remote.options));
    await server.load();
    expect(remote.pids().map(isRunning)).toEqual([true]);

    await server.toolset.close();
    expect(remote.pids().map(isRunning)).toEqual([false]);
  });

  it('is gone after a start that timed out, without a close', async () => {
    const remote = stubborn({ mute: true });
    const server = probe(mcp({ ...remote.options, connectTimeoutMs: 60_000 }));
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());

    const loading = server.load();
    await until(() => remote.pids().length === 1);
    vi.advanceTimersByTime(60_000);
    await loading;

    expect(server.warnings).toEqual([expect.stringContaining('no answer within 60000 ms')]);
    await until(() => !isRunning(remote.pids()[0]));
  });

  it('is gone when it is closed while it starts, and nobody is warned', async () => {
    const remote = stubborn({ mute: true });
    const server = probe(mcp(remote.options));
    const loading = server.load();
    await until(() => remote.pids().length === 1);

    await server.toolset.close();
    await loading;
    expect(remote.pids().map(isRunning)).toEqual([false]);
    expect(server.warnings).toEqual([]);
  });

  it.each(['return', 'exit', 'kill'])('is gone after its host ends by %s', async (ending) => {
    const remote = stubborn();
    const args = ['--import', 'tsx', fixture('host.ts'), JSON.stringify(remote.options), ending];
    await once(spawn(process.execPath, args, { stdio: 'inherit' }), 'exit');

    expect(remote.log()).toContain('list');
    await until(() => !isRunning(remote.pids()[0]));
  });
});

describe('a server process', () => {
  it('that never lists its tools is ended without a close', async () => {
    const remote = stdioServer({ tools: 'silent' });
    const server = probe(mcp(remote.options));
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());

    const loading = server.names();
    await until(() => remote.log().includes('list'));
    vi.advanceTimersByTime(30_000);

    expect(await loading).toEqual([]);
    await until(() => !isRunning(remote.pids()[0]));
  });

  it('gets its own variables and folder, and none of the host’s secrets', async () => {
    vi.stubEnv('HOST_SECRET', 'hidden');
    onTestFinished(() => void vi.unstubAllEnvs());
    const folder = scratchFolder();
    const server = probe(mcp({ ...stdioServer().options, cwd: folder, env: { TOKEN: 'given' } }));

    const { env, cwd } = JSON.parse((await server.call('mcp__t__env')).text);
    expect(env).toMatchObject({ TOKEN: 'given', PATH: process.env.PATH });
    expect(env).not.toHaveProperty('HOST_SECRET');
    expect(cwd).toBe(folder);
  });

  it('is not started again by a call that comes after the close, but is by the next agent', async () => {
    const remote = stdioServer();
    const server = probe(mcp(remote.options));
    const contents = await server.load();
    await server.toolset.close();

    const late = await probe({ load: () => contents }).call('mcp__t__echo');
    expect(late.text).toContain('it was closed');
    expect(remote.pids()).toHaveLength(1);
    expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
  });
});
