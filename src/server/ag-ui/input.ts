import type { ContentPart, Message as UiMessage, ResumeEntry } from '@ag-ui/core';
import { z } from 'zod';
import type { MessageInput } from '../../core/commands.ts';
import { AgentError, parseOrThrow } from '../../core/errors.ts';
import { type ContentBlock, describeContent, type Message } from '../../core/messages.ts';
import { type Answer, type Answers, answerSchema, type PendingRequest } from '../../core/requests.ts';

/** How many new messages one run may bring. */
const MAX_NEW_MESSAGES = 100;

/** The payload with which AG-UI clients usually answer an approval. */
export const verdictSchema = z.strictObject({
  approved: z.boolean(),
  editedArgs: z.record(z.string(), z.unknown()).optional(),
  remember: z.boolean().optional(),
  reason: z.string().optional(),
});

const payloadSchema = z.union([z.string(), verdictSchema, answerSchema], {
  error: 'expected { approved }, the text of an answer, or an answer with a `type`',
});

function answerOf({ status, payload, interruptId }: ResumeEntry): Answer {
  if (status === 'cancelled') return { type: 'deny' };

  const given = parseOrThrow(
    payloadSchema,
    payload,
    'invalid_answer',
    `Invalid payload for "${interruptId}"`,
  );
  if (typeof given === 'string') return { type: 'answer', text: given };
  if ('type' in given) return given;
  const { approved, editedArgs: input, remember, reason } = given;
  return approved ? { type: 'approve', input, remember } : { type: 'deny', reason };
}

function blockOf(part: ContentPart): ContentBlock {
  if (part.type === 'text') return { type: 'text', text: part.text };
  if (part.type === 'image' && part.source.type === 'data') {
    return { type: 'image', mediaType: part.source.mimeType, data: part.source.value };
  }
  throw new AgentError(
    'invalid_input',
    `A message takes text and inline images, not ${part.type} by ${part.source.type}`,
  );
}

function contentOf(content: string | ContentPart[]): MessageInput {
  return typeof content === 'string' ? content : content.map(blockOf);
}

/** The answers in a run: its resume entries, and tool messages for the external calls that the server awaits. */
export function answersOf(
  { resume = [], messages }: { resume?: ResumeEntry[] | undefined; messages: UiMessage[] },
  pending: PendingRequest[],
): Answers {
  const awaited = new Map(
    pending.flatMap(({ kind, toolCallId, id }) => (kind === 'external' ? [[toolCallId, id]] : [])),
  );
  const answers = new Map<string, Answer>();

  for (const message of messages) {
    if (message.role !== 'tool') continue;
    const id = awaited.get(message.toolCallId);
    if (id === undefined) continue;

    const content = contentOf(message.content);
    const text = typeof content === 'string' ? content : describeContent(content);
    const output = [text, message.error].filter(Boolean).join('\n');
    answers.set(id, { type: 'result', output, isError: Boolean(message.error) });
  }
  for (const entry of resume) answers.set(entry.interruptId, answerOf(entry));
  return Object.fromEntries(answers);
}

/** The user messages that end the client's list and are not the session's own. The rest is never believed. */
export function newMessagesOf(
  messages: UiMessage[],
  stored: Message[],
): { id: string; message: MessageInput }[] {
  const known = new Set(stored.map(({ id }) => id));
  const spoken = messages.filter(({ role }) => role !== 'system' && role !== 'developer');
  const fresh = spoken.slice(spoken.findLastIndex(({ id, role }) => role !== 'user' || known.has(id)) + 1);

  if (fresh.length > MAX_NEW_MESSAGES) {
    throw new AgentError('invalid_input', `A run may bring at most ${MAX_NEW_MESSAGES} new messages`);
  }
  return fresh.flatMap((each) =>
    each.role === 'user' ? { id: each.id, message: contentOf(each.content) } : [],
  );
}
