import type { Command, MessageInput } from '../core/commands.ts';
import { AgentError } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import { describeContent, toBlocks } from '../core/messages.ts';
import type { Answer, Answers, Request } from '../core/requests.ts';
import type { RecordBody } from './records.ts';
import { type Call, type Queued, ROOT, type State, type Thread } from './state.ts';
import { openCalls, threadOf } from './views.ts';

/** What a command does to the journal. */
export interface Admission {
  records: { thread: string; body: RecordBody }[];
  /** Set when the command's message will start a reply of its own. */
  messageId?: string;
}

/** An open request, with the call and the thread that it belongs to. */
export interface OpenRequest {
  key: string;
  call: Call;
  request: Request;
}

const FITTING: Record<Request['kind'], readonly Answer['type'][]> = {
  approval: ['approve', 'deny'],
  question: ['answer', 'deny'],
  external: ['result', 'deny'],
  uncertain: ['approve', 'result', 'deny'],
};

const MAX_QUEUED = 1000;

const SUPERSEDED = 'The user sent a new message instead of answering.';

/** Every open request, by id. */
export function openRequests(state: State): Map<string, OpenRequest> {
  const requests = new Map<string, OpenRequest>();
  for (const { key, call } of openCalls(state)) {
    if (call.request) requests.set(call.request.id, { key, call, request: call.request });
  }
  return requests;
}

function atRoot(...bodies: RecordBody[]): Admission['records'] {
  return bodies.map((body) => ({ thread: ROOT, body }));
}

function answered({ key, call }: OpenRequest, answer: Answer): Admission['records'][number] {
  return { thread: key, body: { type: 'call_answered', callId: call.id, answer } };
}

function enqueue(kind: Queued['kind'], input: MessageInput): Admission & { id: string } {
  const id = newId('msg');
  const content = toBlocks(input).filter((block) => block.type !== 'text' || block.text.trim());
  const records = atRoot({ type: 'message_queued', message: { id, kind, content } });
  return { id, records, messageId: kind === 'reply' ? id : undefined };
}

function admitAnswers(state: State, answers: Answers): Admission {
  const requests = openRequests(state);

  const records = Object.entries(answers).map(([id, answer]) => {
    const open = requests.get(id);
    if (!open) {
      throw threadOf(state).reply?.answered.includes(id)
        ? new AgentError('conflict', `Request "${id}" has just been answered by someone else`)
        : new AgentError('unknown_request', `Request "${id}" is not pending in session "${state.sessionId}"`);
    }

    const { kind } = open.request;
    if (!FITTING[kind].includes(answer.type)) {
      const fitting = FITTING[kind].join('" or "');
      throw new AgentError(
        'invalid_answer',
        `The ${kind} request "${id}" takes "${fitting}", not "${answer.type}"`,
      );
    }
    if (kind === 'uncertain' && answer.type === 'approve' && answer.input !== undefined) {
      throw new AgentError(
        'invalid_answer',
        'A call that may have run can only be run again with the same input',
      );
    }
    return answered(open, answer);
  });
  return { records };
}

/** A message to a parked session never approves: it answers a lone question, or turns down what a person owes. */
function admitWhileParked(state: State, message: MessageInput): Admission {
  const requests = [...openRequests(state).values()];
  const [lone] = requests;
  const blocks = toBlocks(message);
  if (
    requests.length === 1 &&
    lone?.request.kind === 'question' &&
    blocks.every(({ type }) => type === 'text')
  ) {
    return { records: [answered(lone, { type: 'answer', text: describeContent(blocks) })] };
  }

  const declined = requests.filter(
    ({ request }) => request.kind === 'approval' || request.kind === 'question',
  );
  // Calls that were waiting their turn behind those would only ask again before the message is heard.
  const skipped = openCalls(state)
    .filter(({ key }) => declined.some((open) => open.key === key))
    .filter(({ call }) => !call.request && !call.answered && call.starts === 0)
    .map(({ key, call }): Admission['records'][number] => ({
      thread: key,
      body: {
        type: 'call_finished',
        callId: call.id,
        status: 'denied',
        content: toBlocks(`Not run. ${SUPERSEDED}`),
      },
    }));

  const denials = declined.map((open) => answered(open, { type: 'deny', reason: SUPERSEDED }));
  return { records: [...enqueue('steer', message).records, ...denials, ...skipped] };
}

/** The record that opens a reply. With `screened`, its message waits for `reply` middleware to let it through. */
export function replyStart(message: Queued, screened: boolean): RecordBody {
  return { type: 'reply_started', id: newId('rep'), messageId: message.id, screening: screened || undefined };
}

function admitInterrupt({ reply, queue: [next] }: Thread, screened: boolean): Admission {
  const stop: RecordBody = { type: 'interrupt_requested', reason: 'interrupt' };
  if (reply) return { records: reply.interrupt ? [] : atRoot(stop) };
  // A message was accepted and its reply is about to start: that reply is the one to end.
  return { records: next ? atRoot(replyStart(next, screened), stop) : [] };
}

/** The records that a command adds in this state. It throws if the command is refused, and changes nothing. */
export function admit(state: State, command: Command, { screened = false } = {}): Admission {
  const thread = threadOf(state);
  const { reply, queue } = thread;
  if (queue.length >= MAX_QUEUED && ('message' in command || 'text' in command)) {
    throw new AgentError('invalid_input', `${MAX_QUEUED} messages are already waiting in this session`);
  }

  switch (command.type) {
    case 'send':
      return reply?.paused ? admitWhileParked(state, command.message) : enqueue('reply', command.message);
    case 'steer':
      return enqueue(reply || queue.length > 0 ? 'steer' : 'reply', command.text);
    case 'observe': {
      const { id, records } = enqueue('observe', command.message);
      const waits = reply || queue.length > 0;
      return { records: waits ? records : [...records, ...atRoot({ type: 'message_delivered', id })] };
    }
    case 'resume':
      if (state.position === 0 && !command.answers) {
        throw new AgentError('not_found', `There is no session "${state.sessionId}" to resume`);
      }
      return admitAnswers(state, command.answers ?? {});
    case 'interrupt':
      return admitInterrupt(thread, screened);
    case 'compact':
      return { records: atRoot({ type: 'compaction_requested', reason: 'manual' }) };
    case 'setMode':
      return { records: atRoot({ type: 'mode_set', mode: command.mode }) };
  }
}
