import { ReadStream, WriteStream } from 'node:tty';
import { PipeScreen } from './pipe-screen.ts';
import type { Listener, Screen } from './screen.ts';

/** The streams of a console. Standard input and output by default. */
export interface Streams {
  input?: NodeJS.ReadableStream;
  output?: NodeJS.WritableStream;
}

/** Loads the screen that suits the streams: the full one for a terminal with a cursor, else plain lines. */
export async function screenFor({
  input = process.stdin,
  output = process.stdout,
}: Streams): Promise<(listener: Listener) => Screen> {
  if (input instanceof ReadStream && output instanceof WriteStream && process.env.TERM !== 'dumb') {
    const { TerminalScreen } = await import('./terminal-screen.ts');
    return (listener) => new TerminalScreen(input, output, listener);
  }
  return (listener) => new PipeScreen(input, output, listener);
}
