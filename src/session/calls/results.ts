import { describeEndings } from '../../core/endings.ts';
import { type ContentBlock, type ResultStatus, toBlocks } from '../../core/messages.ts';
import type { Ending } from '../../core/outcome.ts';
import { toToolResult } from '../../core/tool-result.ts';
import type { ToolResult } from '../../core/tool.ts';
import { replyStart } from '../../journal/admit.ts';
import type { BodyOf } from '../../journal/records.ts';
import type { Call } from '../../journal/state.ts';
import { threadOf, workersOf } from '../../journal/views.ts';
import { cutResult, offload, resultLimit } from '../offloading.ts';
import type { ThreadRun } from '../thread-run.ts';

/** A call's result before it is cut to size. */
export interface Finish {
  status: ResultStatus;
  content: readonly ContentBlock[];
  /** It may or may not have taken effect. */
  unknown?: boolean | undefined;
  changes?: ReadonlyMap<string, unknown>;
}

/** What the model is told of a call whose outcome nobody knows. */
const MAY_HAVE_RUN = 'It may or may not have taken effect, so check before you repeat it.';

/** A result in words. */
export function finishWith(status: ResultStatus, text: string): Finish {
  return { status, content: toBlocks(text) };
}

/** The result of a call that began and did not get to its end. `partial` is what it had produced. */
export function cutShort(
  call: Call,
  status: ResultStatus,
  why: string,
  partial: readonly ContentBlock[] = [],
): Finish {
  const unknown = !call.readOnly;
  return { status, unknown, content: [...partial, ...toBlocks(unknown ? `${why} ${MAY_HAVE_RUN}` : why)] };
}

/** What a tool or an external executor gave. */
export function fromToolResult({ content, isError, outcomeUnknown }: ToolResult): Finish {
  return { status: isError ? 'error' : 'success', content, unknown: outcomeUnknown };
}

/** The result that an answer amounts to. An approval amounts to none: the call goes on. */
export function answeredResult(call: Call): Finish | undefined {
  if (!call.answered) return undefined;
  const { kind, answer } = call.answered;

  switch (answer.type) {
    case 'approve':
      return undefined;
    case 'answer':
      return finishWith('success', answer.text);
    case 'result':
      return fromToolResult({ ...toToolResult(answer.output), isError: answer.isError });
    case 'deny': {
      const reason = answer.reason ? ` Reason: ${answer.reason}` : '';
      if (kind === 'question') return finishWith('denied', `The user did not answer.${reason}`);
      if (kind !== 'uncertain')
        return finishWith('denied', `The user denied this call, so it did not run.${reason}`);
      const text = `The outcome of this call is unknown, and it was not run again. ${MAY_HAVE_RUN}${reason}`;
      return { ...finishWith('error', text), unknown: true };
    }
  }
}

/** The record of a result, with any overlong text kept in it. */
export function resultRecord(run: ThreadRun, call: Call, finish: Finish): BodyOf<'call_finished'> {
  const limit = resultLimit(run.runtime.engine, run.limits.compaction.window);
  const changes = Array.from(finish.changes ?? [], ([key, value]) => ({ key, value }));
  return {
    type: 'call_finished',
    callId: call.id,
    status: finish.status,
    ...cutResult(call.id, finish.content, limit),
    unknown: (finish.unknown && !call.readOnly) || undefined,
    changes: changes.length > 0 ? changes : undefined,
  };
}

/** The record of a result, with any overlong text handed to the offloader. */
export async function offloadedRecord(
  run: ThreadRun,
  call: Call,
  finish: Finish,
): Promise<BodyOf<'call_finished'>> {
  const record = resultRecord(run, call, finish);
  if (record.whole !== undefined) record.whole = await offload(run.runtime.engine, call.id, record.whole);
  return record;
}

/** The endings of a call's workers, in order. Those that have none yet are interrupted first. */
export function endWorkers(run: ThreadRun, call: Call): Ending[] {
  const { writer } = run.runtime;

  return workersOf(call).map((key) => {
    const worker = threadOf(run.state, key);
    if (worker.last) return worker.last.ending;

    const [unstarted] = worker.queue;
    if (unstarted) writer?.record(replyStart(unstarted, false), key);
    closeCalls(run, key);
    const ending: Ending = { status: 'interrupted', text: worker.reply?.text ?? '' };
    writer?.record({ type: 'reply_ended', ending }, key);
    return ending;
  });
}

/** Stages a call's one result, in the thread `key`, and lets go of what was held for it. */
export function recordResult(
  run: ThreadRun,
  call: Call,
  record: BodyOf<'call_finished'>,
  key = run.key,
): void {
  endWorkers(run, call);
  for (const worker of workersOf(call)) run.runtime.unload(worker);
  run.runtime.writer?.record(record, key);
  run.prepared.delete(call.id);
  run.phases.delete(call.id);
  void run.commit();
}

function interruptedResult(run: ThreadRun, call: Call): Finish {
  if (call.workers !== undefined) {
    return finishWith('interrupted', `Interrupted.\n\n${describeEndings(endWorkers(run, call))}`);
  }
  // A start that was staged here and never acted on is known to have done nothing.
  const runs = call.starts - (run.phases.get(call.id) === 'starting' ? 1 : 0);
  if (runs > 0 || call.request?.kind === 'external') return cutShort(call, 'interrupted', 'Interrupted.');
  return finishWith('interrupted', 'Interrupted before it ran.');
}

/** Gives every open call of a thread a result. An answer that was accepted still counts. */
export function closeCalls(run: ThreadRun, key = run.key): void {
  for (const call of threadOf(run.state, key).reply?.calls.filter(({ result }) => !result) ?? []) {
    const finish = answeredResult(call) ?? interruptedResult(run, call);
    recordResult(run, call, resultRecord(run, call, finish), key);
  }
}
