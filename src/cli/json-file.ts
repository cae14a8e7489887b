import { mkdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { JSONVisitor } from 'jsonc-parser';
import { AgentError, type ErrorCode } from '../core/errors.ts';
import { isRecord, MAX_JSON_DEPTH } from '../core/json.ts';
import { causeOf } from '../system/file-error.ts';

const MAX_SETTINGS_BYTES = 1_000_000;
const BACKSLASH_ADVICE = '. In a path, write each backslash twice.';

async function readSmallFile(path: string): Promise<Uint8Array | undefined> {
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

/** A small UTF-8 file's text, or undefined if there is no such file. */
export async function readSmallText(path: string): Promise<string | undefined> {
  const bytes = await readSmallFile(path);
  return bytes && decode(bytes, path);
}

/** Reads JSON as people write it. It throws for a fault or a repeated key, with the place and without the text. */
async function parseWritten(text: string, name: string, code: ErrorCode): Promise<unknown> {
  if (!text.trim()) throw new AgentError(code, `${name} is empty`);

  const { parse, printParseErrorCode, visit } = await import('jsonc-parser');
  const objects: Set<string>[] = [];

  function refuse(problem: string, line: number, column: number, advice = ''): never {
    throw new AgentError(
      code,
      `${name} is not valid JSON: ${problem} at line ${line + 1}, column ${column + 1}${advice}`,
    );
  }

  function enter(_offset: number, _length: number, line: number, column: number): void {
    if (objects.push(new Set()) > MAX_JSON_DEPTH) refuse('it nests too deeply', line, column);
  }

  function leave(): void {
    objects.pop();
  }

  const visitor: JSONVisitor = {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(key, _offset, _length, line, column) {
      if (objects.at(-1)?.has(key)) refuse(`"${key}" is given twice,`, line, column);
      objects.at(-1)?.add(key);
    },
    onError(error, _offset, _length, line, column) {
      const problem = printParseErrorCode(error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase();
      refuse(problem, line, column, /escape|unicode/.test(problem) ? BACKSLASH_ADVICE : '');
    },
  };
  visit(text, visitor, { allowTrailingComma: true });
  return parse(text);
}

/** JSON that a program wrote, which may be large. The slower reader runs only to say what is wrong. */
export async function parseJson(text: string, name: string, code: ErrorCode): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    return parseWritten(text, name, code);
  }
}

/** The value in a small file of settings, or undefined if there is no such file. Comments are allowed. */
export async function readSettings(path: string): Promise<unknown> {
  const text = await readSmallText(path);
  return text === undefined ? undefined : parseWritten(text, path, 'invalid_config');
}

/** The value in a file from `writeJsonFile`, or undefined if there is none. */
export async function readJsonFile(path: string): Promise<unknown> {
  const text = await readSmallText(path);
  return text === undefined ? undefined : parseJson(text, path, 'invalid_config');
}

/** The error for a part of the state folder that cannot be written. */
export function unwritableState(folder: string, error: unknown): AgentError {
  const advice = 'Set XDG_STATE_HOME to a folder that can be written.';
  return new AgentError('store_failed', `Cannot write in ${folder}: ${causeOf(error)}. ${advice}`);
}

/** Replaces a file that only its owner may read. Nobody sees it half written. */
export async function writeJsonFile(path: string, value: unknown): Promise<void> {
  const draft = `${path}.${crypto.randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify(value), { mode: 0o600, flush: true });
    await rename(draft, path);
  } catch (error) {
    throw unwritableState(dirname(path), error);
  }
}
