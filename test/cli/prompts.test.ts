import { PassThrough } from 'node:stream';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { PipeScreen } from '../../src/cli/console/pipe-screen.ts';
import { TerminalScreen } from '../../src/cli/console/terminal-screen.ts';

/** A screen on pipes, with a clock that the test moves. */
function open(Screen) {
  vi.useFakeTimers();
  const input = new PassThrough();
  const [message, answer] = [vi.fn(), vi.fn()];
  const screen = new Screen(input, new PassThrough().resume(), { message, interrupt() {}, leave() {} });
  onTestFinished(() => {
    screen.close();
    vi.useRealTimers();
  });

  return {
    message,
    answer,
    ask: () => screen.ask({ card: 'Pay', label: 'Allow it?', answer }),
    type: async (text, pauseMs = 0) => {
      input.write(text);
      await vi.advanceTimersByTimeAsync(pauseMs);
    },
  };
}

describe('a prompt', () => {
  it('waits for as long as the person keeps typing', async () => {
    const { ask, type, message, answer } = open(TerminalScreen);
    await type('h');
    ask();
    for (const key of 'urry\r') await type(key, 1000);
    expect(message.mock.calls).toEqual([['hurry']]);
    expect(answer).not.toHaveBeenCalled();

    await type('n\r');
    expect(answer.mock.calls).toEqual([['n']]);
  });

  it('is not answered by a piped line that began before it', async () => {
    const { ask, type, message, answer } = open(PipeScreen);
    ask();
    await type('y', 5000);
    await type('\nn\n');

    expect(message.mock.calls).toEqual([['y']]);
    expect(answer.mock.calls).toEqual([['n']]);
  });
});
