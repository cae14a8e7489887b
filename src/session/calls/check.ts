import type { Verdict } from '../../../machines/tool-call.ts';
import { messageOf } from '../../core/errors.ts';
import { describeContent } from '../../core/messages.ts';
import type { Call } from '../../journal/state.ts';
import { OUTPUT_TOOL } from '../output.ts';
import type { ThreadRun } from '../thread-run.ts';
import type { PreparedCall } from './prepared.ts';
import { offloadedRecord, recordResult } from './results.ts';
import { refuse, rule } from './ruling.ts';

function start(run: ThreadRun, call: Call, prepared: PreparedCall): Verdict {
  const { delegate } = prepared.tool;
  run.prepared.set(call.id, prepared);

  if (!delegate) {
    run.record({ type: 'call_started', callId: call.id });
    run.phases.set(call.id, 'starting');
    return 'run';
  }

  if (call.workers === undefined)
    run.record({ type: 'call_started', callId: call.id, subtasks: prepared.subtasks });
  return 'delegate';
}

/** Rules on a call and stages the record that follows from the ruling. */
export async function checkCall(run: ThreadRun, call: Call, signal: AbortSignal): Promise<Verdict> {
  const { wakes } = run.runtime;
  const { unknown } = run.state;
  const ruling = await rule(run, call, signal).catch((error: unknown) =>
    refuse(call, 'error', `The call could not be checked, so it did not run: ${messageOf(error)}`),
  );
  const result = 'finish' in ruling ? await offloadedRecord(run, call, ruling.finish) : undefined;

  // From here on nothing waits, so the record follows from the state that it is added to.
  signal.throwIfAborted();
  if (run.runtime.wakes !== wakes || run.state.unknown !== unknown) return 'outdated';
  if ('start' in ruling) return start(run, call, ruling.start);

  if ('request' in ruling) {
    const { request } = ruling;
    if (request !== call.request) run.record({ type: 'call_parked', callId: call.id, request });
    run.phases.set(call.id, 'waiting');
    return request.kind === 'external' ? 'submitted' : 'asking';
  }

  if (call.tool === OUTPUT_TOOL && run.profile.output?.tool) {
    run.record({ type: 'output_rejected', problem: describeContent(ruling.finish.content) });
  }
  if (result) recordResult(run, call, result);
  return 'finished';
}
