import { constants } from 'node:os';
import type { ErrorCode } from '../core/errors.ts';
import type { Outcome } from '../core/outcome.ts';
import { tell } from './output.ts';

/** The command's exit codes. A signal gives 128 plus its number. */
export const EXIT = { done: 0, failed: 1, misuse: 2, waiting: 3, cutShort: 4, interrupted: 130 } as const;

const MISUSE = new Set<ErrorCode>([
  'invalid_config',
  'invalid_input',
  'invalid_answer',
  'invalid_snapshot',
  'unsupported_version',
  'unknown_request',
  'not_found',
]);

/** The exit code for an error. */
export function exitCodeOfError(code: ErrorCode): number {
  return MISUSE.has(code) ? EXIT.misuse : EXIT.failed;
}

/** The exit code for where a run stopped. */
export function exitCodeOf(outcome: Outcome | undefined): number {
  switch (outcome?.status) {
    case undefined:
      return EXIT.done;
    case 'done':
      return outcome.reason === 'completed' ? EXIT.done : EXIT.cutShort;
    case 'asking':
    case 'submitted':
      return EXIT.waiting;
    case 'interrupted':
      return EXIT.interrupted;
    case 'failed':
      return exitCodeOfError(outcome.error.code);
  }
}

type StopReason = 'SIGINT' | 'SIGTERM' | 'SIGHUP' | 'SIGPIPE';

/** The exit code for a `stopSignal` that has aborted. */
export function exitCodeOfStop({ reason }: AbortSignal): number {
  return 128 + (constants.signals[reason as StopReason] ?? 1); // Only `stopSignal` sets the reason.
}

/** Aborts, with the signal's name, when the process is told to end or loses its reader. A repeat ends it at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      if (stop.signal.aborted && name !== 'SIGHUP') process.exit(exitCodeOfStop(stop.signal));
      stop.abort(name);
    });
  }
  process.stderr.on('error', () => stop.abort('SIGPIPE'));
  process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (code !== 'EPIPE' && code !== 'EIO' && !stop.signal.aborted)
      tell(`Cannot write the output: ${message}`);
    stop.abort('SIGPIPE');
  });
  return stop.signal;
}

/** Resolves when `signal` has aborted. */
export function stopped(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve(), { once: true }));
}
