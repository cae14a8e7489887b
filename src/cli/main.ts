#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT, exitCodeOfError, exitCodeOfStop, stopSignal } from './exit.ts';
import { tell } from './output.ts';
import { createProgram } from './program.ts';

/** Says what went wrong in one line, and returns the exit code. */
async function report(error: unknown): Promise<number> {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done;
    if (error.code === 'commander.help') return EXIT.misuse; // It has printed the list of commands.
    // A misspelt option is quoted with its value, which may be a key.
    tell(error.message.replace(/^error: /, '').replace(/(unknown option '[^=']*)=[^']*/, '$1'));
    return EXIT.misuse;
  }

  const { code, message } = (await import('../core/errors.ts')).errorInfo(error);
  tell(message);
  if (process.env.AGENTCHART_DEBUG) console.error(error);
  return exitCodeOfError(code);
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}

const stop = stopSignal();
let code: number = EXIT.done;
try {
  await createProgram(stop, (given) => (code = given ?? EXIT.done)).parseAsync();
} catch (error) {
  code = await report(error);
}

// Everything of ours is closed by now, but a module given with --agent may hold the process open.
await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
process.exit(stop.reason === 'SIGPIPE' ? exitCodeOfStop(stop) : code);
