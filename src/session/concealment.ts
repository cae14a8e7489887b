import { type ErrorInfo, errorInfo } from '../core/errors.ts';

const originals = new WeakMap<ErrorInfo, ErrorInfo>();

/** An error's text can quote a key or a message. Inspectors see all that a chart does, so a chart gets this. */
export function conceal(error: unknown): ErrorInfo {
  const original = errorInfo(error);
  const standIn = { code: original.code, message: '' };
  originals.set(standIn, original);
  return standIn;
}

/** The error that a chart has handed back. */
export function reveal(error: unknown): ErrorInfo {
  return originals.get(error as ErrorInfo) ?? errorInfo(error); // A WeakMap can be asked about any value.
}
