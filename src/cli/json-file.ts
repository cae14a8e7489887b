import { mkdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ParseError } from 'jsonc-parser';
import { AgentError, type ErrorCode, messageOf } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';

const MAX_SETTINGS_BYTES = 1_000_000;

/** The cause in a file system error, without the code and path that Node puts around it. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*/s, '$1');
}

/** A small text file's bytes, or undefined if there is no such file. */
export async function readSmallFile(path: string): Promise<Uint8Array | undefined> {
  try {
    const info = await stat(path);
    if (!info.isFile()) throw new Error('it is not a regular file');
    if (info.size > MAX_SETTINGS_BYTES) throw new Error('it is larger than 1 MB');
    return await readFile(path);
  } catch (error) {
    if (isRecord(error) && (error.code === 'ENOENT' || error.code === 'ENOTDIR')) return undefined;
    throw new AgentError('invalid_config', `Cannot read ${path}: ${causeOf(error)}`);
  }
}

/** UTF-8 bytes as text, without a byte order mark. */
export function decode(bytes: Uint8Array, name: string, code: ErrorCode = 'invalid_config'): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new AgentError(code, `${name} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** JSON, with comments and trailing commas allowed. An error gives the place, and never quotes the text. */
export async function parseJson(
  text: string,
  name: string,
  code: ErrorCode = 'invalid_config',
): Promise<unknown> {
  if (!text.trim()) throw new AgentError(code, `${name} is empty`);
  try {
    return JSON.parse(text);
  } catch {
    const { parse, printParseErrorCode } = await import('jsonc-parser');
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true });
    const [first] = errors;
    if (!first) return value;

    const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    const problem = printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&');
    throw new AgentError(code, `${name} is not valid JSON: ${problem.toLowerCase()} at ${place}`);
  }
}

/** A small JSON file's value, or undefined if there is no such file. */
export async function readJsonFile(path: string): Promise<unknown> {
  const bytes = await readSmallFile(path);
  return bytes && parseJson(decode(bytes, path), path);
}

/** Replaces a file that only its owner may read. Nobody sees it half written. */
export async function writeJsonFile(path: string, value: unknown): Promise<void> {
  const draft = `${path}.${crypto.randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify(value), { mode: 0o600, flush: true });
    await rename(draft, path);
  } catch (error) {
    const advice = 'Set XDG_STATE_HOME to a folder that can be written.';
    throw new AgentError('store_failed', `Cannot write in ${dirname(path)}: ${causeOf(error)}. ${advice}`);
  }
}
