import { PassThrough } from 'node:stream';
import { createAgent, memoryStore, ModelError, tool } from 'agentchart';
import { launchConsole } from 'agentchart/console';
import { scriptedModel } from 'agentchart/testing';
import { askUser, spawnWorkers } from 'agentchart/tools';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { obedient, PATIENCE, recorded } from './harness.ts';

const anything = { description: 'A tool', inputSchema: z.looseObject({}) };

function agentWith(tools, options = {}) {
  return createAgent({ model: scriptedModel(obedient), tools, ...options });
}

/** A console on pipes. `sees` waits for text that comes after whatever was seen before. */
function open(agent, options = {}) {
  const input = new PassThrough();
  const output = new PassThrough({ encoding: 'utf8' });
  const text = recorded(output);
  const result = launchConsole(agent, { input, output, sessionId: 'one', ...options });
  let seen = 0;

  return {
    text,
    type: (line) => input.write(`${line}\n`),
    leave: () => (input.end(), result),
    async sees(wanted) {
      await expect.poll(() => text().slice(seen), PATIENCE).toContain(wanted);
      seen = text().indexOf(wanted, seen) + wanted.length;
    },
  };
}

describe('requests', () => {
  it('asks about each of several parallel calls', async () => {
    const execute = vi.fn(({ to }) => `paid ${to}`);
    const screen = open(agentWith({ pay: tool({ ...anything, concurrencySafe: true, execute }) }), {
      message: 'pay {"to":"a"}\npay {"to":"b"}\npay {"to":"c"}',
    });
    for (const answer of ['YES', 'no, not that one', 'y']) {
      await screen.sees('Allow it?');
      screen.type(answer);
    }

    expect((await screen.leave()).outcome.status).toBe('done');
    expect(execute.mock.calls.map(([{ to }]) => to)).toEqual(['a', 'c']);
    expect(screen.text()).toMatch(/denied: pay \{"to":"b"\}\n.*not that one/);
  });

  it('takes nothing but a plain yes as approval, and allows commands meanwhile', async () => {
    const execute = vi.fn();
    const screen = open(agentWith({ pay: tool({ ...anything, execute }) }), { message: 'pay {}' });
    for (const line of ['yes but only half', 'yeah', 'result done', '/usage']) {
      await screen.sees('Allow it?');
      screen.type(line);
    }
    await screen.sees('1,200 tokens in, 34 out');

    expect((await screen.leave()).outcome.status).toBe('asking');
    expect(execute).not.toHaveBeenCalled();
  });

  it('never answers with a line that came before the request', async () => {
    const execute = vi.fn();
    const screen = open(agentWith({ pay: tool({ ...anything, execute }) }));
    screen.type('pay {}\ny');

    expect((await screen.leave()).outcome.status).toBe('asking');
    expect(execute).not.toHaveBeenCalled();
    expect(screen.text()).toContain('Lines not sent: 1');
  });

  it('shows all of an input that is too long for the request', async () => {
    const input = JSON.stringify({ note: `${'a'.repeat(3000)}HIDDEN${'b'.repeat(3000)}` });
    const model = scriptedModel([{ calls: [{ name: 'pay', arguments: input }] }]);
    const screen = open(agentWith({ pay: tool({ ...anything, execute() {} }) }, { model }), {
      message: 'go',
    });
    await screen.leave();
    expect(screen.text()).toContain('HIDDEN');
  });

  it.each([
    [['red', 'blue'], '2', 'blue'],
    [['red', 'blue'], 'green', 'green'],
    [['2', '1'], '2', '2'],
  ])('answers a question of %j with %s', async (choices, typed, meant) => {
    const screen = open(agentWith({ ask: askUser() }), {
      message: `ask ${JSON.stringify({ question: 'Which?', choices })}`,
    });
    await screen.sees('your own answer');
    screen.type(typed);
    expect((await screen.leave()).outcome.text).toBe(`The tool said: ${meant}`);
  });

  it("takes an external call's result from the person", async () => {
    const screen = open(agentWith({ ship: tool({ ...anything, approval: 'never' }) }), {
      message: 'ship {}',
    });
    await screen.sees('"result TEXT"');
    screen.type('result On its way');
    expect((await screen.leave()).outcome.text).toBe('The tool said: On its way');
  });

  it("asks a running tool's question, and declines it once nobody is there", async () => {
    const execute = async (_, { ask }) => `${await ask('First?')} and ${await ask('Second?')}`;
    const screen = open(agentWith({ form: tool({ ...anything, readOnly: true, execute }) }), {
      message: 'form {}',
    });
    await screen.sees('Your answer');
    screen.type('one');
    await screen.sees('Second?');
    expect((await screen.leave()).outcome.text).toBe('The tool said: one and undefined');
  });

  it('withdraws a prompt that was answered elsewhere', async () => {
    const store = memoryStore();
    const tools = { pay: tool({ ...anything, execute: () => 'paid' }) };
    const screen = open(agentWith(tools, { store }), { message: 'pay {}' });
    await screen.sees('Allow it?');

    const other = agentWith(tools, { store }).session('one');
    await other.resume({ [(await other.pending())[0].id]: { type: 'approve' } }).result;
    await screen.sees('The tool said: paid');
    screen.type('y');
    expect((await screen.leave()).outcome.text).toBe('You said: y');
  });

  it('recovers a crashed session, and reruns nothing on a mere yes', async () => {
    const store = memoryStore();
    const execute = vi.fn(() => new Promise(() => {}));
    const tools = { pay: tool({ ...anything, approval: 'never', execute }) };
    const crashed = agentWith(tools, { store, graceMs: 0 });
    crashed.session('one').send('pay {}');
    await expect.poll(() => execute.mock.calls.length, PATIENCE).toBe(1);
    await crashed.close();

    const screen = open(agentWith(tools, { store }));
    await screen.sees('pay may or may not have run');
    screen.type('yes');
    await screen.sees('still waiting');
    screen.type('result It went through');
    expect((await screen.leave()).outcome.text).toContain('It went through');
    expect(execute).toHaveBeenCalledOnce();
  });

  it("names the worker that asks, and shows each one's end", async () => {
    const team = spawnWorkers({ tools: { pay: tool({ ...anything, execute: () => 'paid' }) } });
    const subtasks = [
      { subtask: 'hello', summary: 'Greet' },
      { subtask: 'pay {}', summary: 'Settle up' },
    ];
    const screen = open(agentWith({ team }), { message: `team ${JSON.stringify({ subtasks })}` });
    await screen.sees('Worker 2: pay needs approval');
    screen.type('y');
    await screen.leave();
    expect(screen.text()).toContain('Worker 1 finished  Greet');
    expect(screen.text()).toContain('Worker 2 finished  Settle up');
  });
});

describe('output', () => {
  it('shows control characters inert, from every source and however they are split', async () => {
    const nasty = 'a\x1b[2Jb\x1b]0;title\x07c\rd\x9b1m\u202ee';
    const scripted = scriptedModel([
      {
        reasoning: nasty,
        text: nasty,
        calls: [{ name: 'echo', input: { command: nasty } }, { name: nasty }],
      },
      'line\r\n😀 end',
    ]);
    const byUnit = (report) => (text) => text.split('').forEach((unit) => report(unit));
    const model = {
      ...scripted,
      generate: (request, { signal, stream }) =>
        scripted.generate(request, {
          signal,
          stream: {
            ...stream,
            text: byUnit((unit) => stream.text(unit)),
            reasoning: (text) => stream.reasoning(text),
            reasoned() {},
            toolCall() {},
          },
        }),
    };
    const preview = () => ({ command: nasty, description: nasty, headsUp: nasty, diff: nasty });
    const screen = open(
      agentWith({ echo: tool({ ...anything, preview, execute: () => nasty }) }, { model }),
      { message: 'go' },
    );
    await screen.sees('Allow it?');
    screen.type('y');
    await screen.leave();

    expect(screen.text()).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
    expect(screen.text()).toContain('a␛[2Jb␛]0;title␇c␍d<U+009B>1m<U+202E>e');
    expect(screen.text()).toContain('line\n😀 end');
  });

  it('says that partial text is discarded, and prints the second answer whole', async () => {
    const model = scriptedModel([
      { text: 'The first', error: new ModelError('stream_failed', 'Cut') },
      'The second',
    ]);
    const screen = open(agentWith({}, { model, retry: { baseDelayMs: 0 } }), { message: 'go' });
    await screen.leave();
    expect(screen.text()).toMatch(/Cut\. The partial answer is discarded\.\n\nThe second\n/);
  });

  it('keeps the head and tail of a long result', async () => {
    const execute = () => Array.from({ length: 100 }, (_, index) => `row ${index}`).join('\n');
    const model = scriptedModel([{ calls: [{ name: 'list' }] }, 'Done']);
    const screen = open(agentWith({ list: tool({ ...anything, readOnly: true, execute }) }, { model }), {
      message: 'go',
    });
    await screen.leave();
    expect(screen.text()).toContain('  row 3\n  … 92 more lines\n  row 96');
  });

  it('shows only words when quiet', async () => {
    const model = scriptedModel([
      { reasoning: 'Hmm', calls: [{ name: 'look' }] },
      { text: 'Done', usage: { inputTokens: 1 } },
    ]);
    const screen = open(
      agentWith({ look: tool({ ...anything, readOnly: true, execute: () => 'seen' }) }, { model }),
      { message: 'go', quiet: true },
    );
    await screen.leave();
    expect(screen.text()).toBe('\n> go\n\nDone\n');
  });

  it('reports a store that fails, and goes on', async () => {
    const store = memoryStore();
    const append = vi.fn(store.append.bind(store)).mockRejectedValueOnce(new Error('disk full'));
    const screen = open(agentWith({}, { store: { ...store, append } }));
    screen.type('first\nsecond');
    expect((await screen.leave()).outcome.text).toBe('You said: second');
    expect(screen.text()).toMatch(/Error: .*disk full/);
  });
});

describe('commands', () => {
  it('sets the mode, compacts, and sends a path as a message', async () => {
    const agent = agentWith({});
    const screen = open(agent);
    screen.type(
      '/compact\n\n/etc/hosts is odd\n/mode Accept-Edits\n/mode wild\n/nope\n/compact\n/help\nexit\nnever sent',
    );
    await screen.leave();

    expect((await agent.session('one').summary()).mode).toBe('accept_edits');
    for (const text of [
      'nothing to compact',
      'You said: /etc/hosts',
      'no mode "wild"',
      'no command /nope',
      'Compacted 2 messages',
      'Ctrl+C',
    ]) {
      expect(screen.text()).toContain(text);
    }
    expect(screen.text()).not.toContain('never sent');
  });

  it('refuses a misspelt option', async () => {
    await expect(launchConsole(agentWith({}), { session: 'one' })).rejects.toThrow(/"session"/);
  });
});
