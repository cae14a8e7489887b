import { positionOf } from '../../core/events.ts';
import { canonicalJson } from '../../core/json.ts';
import { describeContent, textOf, type ToolCallBlock } from '../../core/messages.ts';
import type { PendingRequest } from '../../core/requests.ts';
import { transcriptProblem } from '../../core/transcript.ts';
import type { JournalRecord, RecordOf } from '../../journal/records.ts';
import { type Execution, GARBLED, type Trace } from './trace.ts';

/** Yields one line for each way in which a trace breaks it. */
export type Invariant = (trace: Trace) => Iterable<string>;

function recordsOf<Type extends JournalRecord['type']>(
  journal: readonly JournalRecord[],
  type: Type,
): RecordOf<Type>[] {
  return journal.filter((record): record is RecordOf<Type> => record.type === type);
}

function callsIn({ journal }: Trace): ToolCallBlock[] {
  const blocks = recordsOf(journal, 'model_responded').flatMap(({ message }) => message.content);
  return blocks.filter((block) => block.type === 'tool_call');
}

function runsOf({ executions }: Trace, upTo: Execution): Execution[] {
  return executions
    .slice(0, executions.indexOf(upTo) + 1)
    .filter(({ toolCallId }) => toolCallId === upTo.toolCallId);
}

/** The requests of one kind for this call that had been approved when it ran. */
function approvals({ answers }: Trace, execution: Execution, kind: PendingRequest['kind']): number {
  const approved = answers
    .slice(0, execution.answers)
    .filter(({ request, answer }) => answer.type === 'approve' && request.kind === kind)
    .filter(({ request }) => request.toolCallId === execution.toolCallId);
  return new Set(approved.map(({ request }) => request.id)).size;
}

/** Whether the call must ask, as far as that can be told without judging rules. */
function mustAsk(trace: Trace, { name, tool, toolCallId }: Execution): boolean {
  const { permissions, permissionHook, answers, journal } = trace;
  if (answers.some(({ request, answer }) => request.tool === name && 'remember' in answer && answer.remember))
    return false;
  if (
    recordsOf(journal, 'call_parked').some(
      ({ callId, request }) => callId === toolCallId && request.kind === 'approval',
    )
  ) {
    return true;
  }
  const asksByDefault = tool.approval === 'always' || !(tool.approval ?? tool.readOnly ?? tool.readOnlyHint);
  const mayBeAllowed = permissionHook || !!tool.subjects || permissions.allow?.length;
  return asksByDefault && !mayBeAllowed && permissions.mode !== 'bypass';
}

/** The engine's promises, by name. */
export const invariants: Record<string, Invariant> = {
  *'no run is stuck'({ status, history }) {
    if (status === 'running' || status === 'asking' || status === 'submitted')
      yield `the session ended up ${status}`;
    for (const event of history) if (event.type === 'error' && event.code === 'internal') yield event.content;
  },

  *'every call has exactly one result'(trace) {
    const results = recordsOf(trace.journal, 'call_finished');
    for (const { id, name } of callsIn(trace)) {
      const count = results.filter(({ callId }) => callId === id).length;
      if (count !== 1) yield `a call to ${name} has ${count} results`;
    }
  },

  *'every request is a valid transcript'({ requests, messages }) {
    for (const transcript of [...requests.map((request) => request.messages), messages]) {
      const problem = transcriptProblem(transcript);
      if (problem) yield problem;
    }
  },

  *'a call that needs approval runs only after its own request is approved'(trace) {
    for (const execution of trace.executions) {
      if (mustAsk(trace, execution) && approvals(trace, execution, 'approval') === 0)
        yield `${execution.name} ran unasked`;
    }
    const ids = recordsOf(trace.journal, 'call_parked').map(({ request }) => request.id);
    if (new Set(ids).size < ids.length) yield 'a request id was used twice';
  },

  *'a start is durable before the effect, and an event before it is shown'(trace) {
    for (const execution of trace.executions) {
      const starts = recordsOf(trace.journal.slice(0, execution.records), 'call_started');
      const stored = starts.filter(({ callId }) => callId === execution.toolCallId).length;
      if (stored < runsOf(trace, execution).length) yield `${execution.name} ran before its start was stored`;
    }
    for (const { event, stored } of trace.shown) {
      if (event.durable && positionOf(event) > stored) yield `${event.type} was shown before it was stored`;
    }
  },

  *'no side effect is silently repeated'(trace) {
    const calls = new Map(callsIn(trace).map(({ id, name, input }) => [id, canonicalJson([name, input])]));

    for (const execution of trace.executions.filter(({ tool }) => !tool.readOnly)) {
      const { name, tool, toolCallId, idempotencyKey } = execution;
      const runs = runsOf(trace, execution);
      if (runs.some((run) => run.idempotencyKey !== idempotencyKey))
        yield `${name} ran under two idempotency keys`;
      if (!tool.idempotent && runs.length > 1 + approvals(trace, execution, 'uncertain'))
        yield `${name} ran again unasked`;

      // What counts is what was known when the call was first started.
      const start = trace.journal.findIndex(
        (record) => record.type === 'call_started' && record.callId === toolCallId,
      );
      const twin = recordsOf(trace.journal.slice(0, start), 'call_finished')
        .filter(({ callId }) => calls.get(callId) === calls.get(toolCallId))
        .findLast(({ unknown, status }) => unknown || status === 'success');
      if (twin?.unknown && approvals(trace, execution, 'approval') === 0)
        yield `${name} repeated an unknown call unasked`;
    }
  },

  *'nothing that was acknowledged is lost'({ acknowledged, shown, messages, journal }) {
    const kept = [...messages, ...recordsOf(journal, 'call_finished')].map(({ content }) => textOf(content));
    for (const text of acknowledged) if (!kept.includes(text)) yield `the message "${text}" is gone`;

    for (const { event } of shown) {
      if (event.type !== 'tool_result') continue;
      const result = messages.find(
        (message) => message.role === 'tool' && message.toolCallId === event.toolCallId,
      );
      if (result?.role !== 'tool' || describeContent(result.content) !== event.content)
        yield `a result of ${event.tool} is gone`;
    }
  },

  *'a reply has one start and one end'({ history }) {
    const marks = history.filter(({ type }) => type === 'reply_start' || type === 'reply_end');
    for (const [index, { type, replyId }] of marks.entries()) {
      const partner = marks[index ^ 1];
      if (type !== (index % 2 ? 'reply_end' : 'reply_start') || partner?.replyId !== replyId)
        yield `${type} stands alone`;
    }
    // `restored` stands, in another store, for the events up to its position.
    const seqs = history.filter(({ type }) => type !== 'restored').map(({ seq }) => seq);
    if (seqs.some((seq, index) => seq <= (seqs[index - 1] ?? -1))) yield 'events are out of order';
  },

  *'cut-off output is never success'(trace) {
    for (const { id, name, providerId } of callsIn(trace)) {
      const ran = trace.executions.some(({ toolCallId }) => toolCallId === id);
      if (ran && providerId?.startsWith(GARBLED)) yield `${name} ran on arguments that were cut off`;
    }
    const ends = trace.history.filter(
      (event) => event.type === 'model_call_end' || event.type === 'reply_end',
    );
    for (const [index, event] of ends.entries()) {
      const before = ends[index - 1];
      const completed =
        event.type === 'reply_end' && event.outcome.status === 'done' && event.outcome.reason === 'completed';
      if (completed && before?.type === 'model_call_end' && before.finish === 'length')
        yield 'cut text ended as completed';
    }
  },

  *'a deny rule beats everything'({ permissions, executions }) {
    for (const { name } of executions)
      if (permissions.deny?.includes(name)) yield `${name} ran though it is denied`;
  },
};

/** Throws an error that names every invariant which the trace breaks. */
export function checkInvariants(trace: Trace): void {
  const broken = Object.entries(invariants).flatMap(([name, check]) =>
    Array.from(new Set(check(trace)), (violation) => `${name}: ${violation}`),
  );
  if (broken.length > 0) throw new Error(`Broken invariants:\n${broken.join('\n')}`);
}
