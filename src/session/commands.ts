import { z } from 'zod';
import { type Command, commandSchema } from '../core/commands.ts';
import { AgentError, messageOf, parseOrThrow } from '../core/errors.ts';
import { isRecord, MAX_JSON_DEPTH, nestsTooDeeply, viaJson } from '../core/json.ts';
import type { Answer, PendingRequest } from '../core/requests.ts';

const nameSchema = z.string().min(1).max(256);

/** Throws unless a session id or a command key is a string of 1 to 256 characters. */
export function checkName(name: unknown, what: string): string {
  return parseOrThrow(nameSchema, name, 'invalid_input', `Invalid ${what}`);
}

/** Checks a command from outside, and returns a private copy. */
export function parseCommand(data: unknown): Command {
  const code = isRecord(data) && data.type === 'resume' ? 'invalid_answer' : 'invalid_input';
  const command = parseOrThrow(
    commandSchema,
    data,
    code,
    code === 'invalid_answer' ? 'Invalid answers' : 'Invalid input',
  );
  if (command.type !== 'resume') return command;

  if (nestsTooDeeply(command))
    throw new AgentError(code, `Invalid answers: they nest more than ${MAX_JSON_DEPTH} deep`);
  try {
    return viaJson(command);
  } catch (error) {
    throw new AgentError(code, `Invalid answers: ${messageOf(error)}`);
  }
}

/** What a line of chat says to a request. Nothing but a plain yes approves. */
export function chatAnswer({ kind, tool }: Pick<PendingRequest, 'kind' | 'tool'>, text: string): Answer {
  if (kind === 'question') return { type: 'answer', text };
  if (kind !== 'approval') {
    throw new AgentError(
      'invalid_answer',
      `The ${kind} call to "${tool}" cannot be answered with text. Use resume().`,
    );
  }

  const word = text.trim().toLowerCase();
  if (word === 'yes' || word === 'y') return { type: 'approve' };
  if (word === 'no' || word === 'n') return { type: 'deny' };
  throw new AgentError('invalid_answer', `The call to "${tool}" needs "yes" or "no"`);
}
