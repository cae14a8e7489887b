import { spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred } from '../../src/core/awaitable.ts';
import { COMMAND, machine, obedient, PATIENCE, served, writing } from './harness.ts';

const hasTmux = spawnSync('tmux', ['-V']).status === 0;

/** The command in a pseudo-terminal, on a tmux server of the test's own. */
function terminal({ root, project, env }, args, variables = [], columns = 100) {
  const socket = join(root, `tmux-${crypto.randomUUID().slice(0, 4)}`);
  const tmux = (...words) =>
    spawnSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...words], {
      env,
      encoding: 'utf8',
    }).stdout;
  const shell = ['sh', '-c', '"$@"; echo "Exit code $?"; read _', 'sh'];
  tmux(
    'new-session',
    '-d',
    '-x',
    String(columns),
    '-y',
    '200',
    '-c',
    project,
    ...shell,
    'env',
    ...variables,
    ...COMMAND,
    ...args,
  );
  onTestFinished(() => void tmux('kill-server'));

  const screen = (...flags) => tmux('capture-pane', '-p', ...flags).trimEnd();
  const sees = (wanted) => expect.poll(() => screen(), PATIENCE).toMatch(wanted);
  const press = (...keys) => tmux('send-keys', ...keys);
  const type = (text) => press('-l', text);

  return {
    screen,
    sees,
    press,
    type,
    paste: (text) => (tmux('set-buffer', text), tmux('paste-buffer', '-p')),
    /** Waits for the last line to be an empty message (`>`) or answer (`?`), and enters a line there. */
    async enter(mark, text) {
      await sees(mark === '>' ? /\n\n>$/ : /\n\?$/);
      type(text);
      press('Enter');
    },
  };
}

function isAlive(pid) {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim());
}

describe.skipIf(!hasTmux)('in a terminal (needs tmux)', () => {
  it('approves, denies and remembers, and keeps a request across a restart', async () => {
    const here = machine();
    const { flags } = await served();
    const first = terminal(here, flags);

    await first.enter('>', writing('a.txt'));
    await first.enter('?', 'y');
    await first.sees(/The tool said: Created a\.txt.*tokens in/s);
    expect(first.screen('-e')).toContain('\x1b[32m+hello');

    await first.enter('>', writing('b.txt'));
    await first.enter('?', 'n wrong name');
    await first.sees(/The tool said: .*wrong name.*tokens in/s);
    expect(existsSync(join(here.project, 'b.txt'))).toBe(false);

    await first.enter('>', writing('c.txt'));
    await first.sees(/Always would allow.*Edit\(\.\/c\.txt\).*\n\?$/s);
    first.press('C-d');
    await first.sees(/agentchart resume \w+.*Exit code 0/s);

    const second = terminal(here, ['--continue'], ['NO_COLOR=1']);
    await second.enter('?', 'a');
    await second.sees(/The tool said: Created c\.txt.*tokens in/s);
    await second.enter('>', writing('c.txt', 'unasked'));
    await expect.poll(() => here.read('c.txt'), PATIENCE).toBe('unasked');
    expect(second.screen('-e')).not.toContain('\x1b');
  });

  it('interrupts a stream, a request and a command, and no process outlives that', async () => {
    const here = machine();
    const { server, flags } = await served();
    const term = terminal(here, flags);
    const interrupted = (times) =>
      term.sees(new RegExp(`(Interrupted\\. The conversation is kept.*){${times}}`, 's'));

    await term.enter('>', 'hang');
    await term.sees('Half an answer');
    term.press('C-c');
    await interrupted(1);

    await term.enter('>', writing('a.txt'));
    await term.sees(/\n\?$/);
    term.press('C-c');
    await interrupted(2);

    await term.enter('>', 'Bash {"command":"sleep 600 & echo $! > pid; echo started; wait"}');
    await term.enter('?', 'y');
    await term.sees(/ {2}started\n>$/);
    const pid = here.read('pid').trim();
    expect(isAlive(pid)).toBe(true);
    term.press('C-c');
    await interrupted(3);
    await expect.poll(() => isAlive(pid), PATIENCE).toBe(false);

    await term.enter('>', 'still there');
    await term.sees(/You said: still there.*\n\n>$/s);
    expect(server.rejections).toEqual([]);
    term.press('C-c', 'C-c');
    await term.sees('Exit code 0');
  });

  it('steers with what is typed during a run, and keeps a draft from answering', async () => {
    const here = machine();
    const gate = { command: 'until [ -e go ]; do sleep 0.05; done' };
    const { server, flags } = await served([
      { calls: [{ name: 'Bash', input: gate }] },
      { calls: [{ name: 'Write', input: { file_path: 'a.txt', content: 'x' } }] },
      'Understood',
    ]);
    const term = terminal(here, [...flags, '--allow', 'Bash', 'Start now']);
    await term.sees(/Working.*\n>$/s);

    term.paste('use tabs\nnot spaces');
    term.press('Enter');
    await term.sees('Waiting to be delivered');
    term.type('y');
    await term.sees(/\n> y$/);
    writeFileSync(join(here.project, 'go'), '');

    await term.sees(/Write needs approval.*\n\?\nYour draft is kept: y$/s);
    term.press('Enter');
    term.type('no');
    term.press('Enter');
    await term.sees(/Understood.*\n> y$/s);
    expect(existsSync(join(here.project, 'a.txt'))).toBe(false);
    expect(JSON.stringify(server.requests[1].decoded.messages)).toContain('use tabs\\nnot spaces');
  });

  it('keeps a half-typed line from answering on a terminal without a cursor', async () => {
    const here = machine();
    const typed = deferred();
    const { flags } = await served((request) => typed.promise.then(() => obedient(request)));
    const term = terminal(here, [...flags, writing('a.txt')], ['TERM=dumb']);
    await term.sees('> Write');
    term.type('y');
    await term.sees(/\ny$/);
    typed.resolve();

    await term.sees('Allow it?');
    term.press('Enter');
    term.type('no');
    term.press('Enter');
    await term.sees('You said: y');
    expect(existsSync(join(here.project, 'a.txt'))).toBe(false);
  });

  it("shows all of a prompt's answers in a narrow window, and workers' progress cut to fit", async () => {
    const subtask = 'Bash {"command":"touch a; until [ -e go ]; do sleep 0.05; done"}';
    const subtasks = [{ subtask, summary: 'Wait for a signal' }];
    const { flags } = await served();
    const term = terminal(machine(), [...flags, `SpawnWorkers ${JSON.stringify({ subtasks })}`], [], 36);

    await term.sees(/\nAllow it\? \[y\]es, \[n\]o and a reason,\n\[a\]lways\n\?$/);
    await term.enter('?', 'y');
    await term.sees(/ Working .*…\n {2}Worker 1: Wait for a signal {2}call…\n>$/);
    term.press('C-c');
    await term.sees('Interrupted. The conversation');
    expect(term.screen()).toContain('Worker 1 did not finish');
  });

  it('erases the text of an attempt that is retried', async () => {
    const words = Array.from({ length: 120 }, (_, index) => `word${index}`).join(' ');
    const { flags } = await served(() => words, { faults: [{ type: 'close' }] });
    const term = terminal(machine(), [...flags, 'Say a lot']);
    await term.sees(/Say a lot\n+Trying again.*word119/s);
    expect(
      term
        .screen()
        .match(/word\d+/g)
        .join(' '),
    ).toBe(words);
  });

  it("asks once before using a project's risky settings", async () => {
    const here = machine();
    const { server } = await served(obedient);
    here.put(join(here.project, '.agentchart/config.json'), { model: 'local', baseUrl: server.url });

    const term = terminal(here, []);
    await term.sees(server.url);
    await term.enter('?', 'yes');
    await term.sees('openai-compatible/local');
    expect(await here.run(['-p', 'hi'])).toMatchObject({ stdout: 'You said: hi', stderr: '' });
  });
});
