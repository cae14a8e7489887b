import { conclusionOf } from '../../../machines/progress.ts';
import { errorInfo } from '../../core/errors.ts';
import { viaJson } from '../../core/json.ts';
import { type ContentBlock, toBlocks } from '../../core/messages.ts';
import { type Ending, endingSchema } from '../../core/outcome.ts';
import { replyStart } from '../../journal/admit.ts';
import { ROOT } from '../../journal/state.ts';
import { lineOf, pausedOutcome } from '../../journal/views.ts';
import { closeCalls } from '../calls/results.ts';
import { ReplyHooks, type ReplyHookStep } from '../reply-hooks.ts';
import type { ThreadRun } from '../thread-run.ts';
import { recordPartialResponse } from './response.ts';

function failure(message: string): Ending {
  return { status: 'failed', error: { code: 'internal', message } };
}

/** The ending that the `reply` hooks chose. */
function endingFromHooks(step: Exclude<ReplyHookStep, { round: unknown }>): Ending {
  if ('threw' in step) return { status: 'failed', error: errorInfo(step.threw) };
  return (
    viaJson(endingSchema.safeParse(step.returned).data) ?? failure('Reply middleware returned no ending')
  );
}

function recordScreened(run: ThreadRun, message: readonly ContentBlock[] | undefined): void {
  const content = viaJson(message ?? []).filter((block) => block.type !== 'text' || block.text.trim());
  run.record({ type: 'message_screened', content: content.length > 0 ? content : toBlocks('Go on.') });
}

/** Starts the next reply, or takes up the open one, and runs the `reply` hooks as far as their `next`. */
export async function beginReply(run: ThreadRun, signal: AbortSignal): Promise<void> {
  const { thread, profile } = run;
  const [next] = thread.queue;
  if (!thread.reply && next) run.record(replyStart(next, profile.screened));

  const message = viaJson(run.reply.screening?.content);
  let step: ReplyHookStep = { round: { message } };
  if (profile.screened) {
    run.hooks = new ReplyHooks(run.runtime.engine.graceMs);
    void run.commit();
    step = await run.hooks.enter(profile.middleware, run.hookScope(), { message });
    signal.throwIfAborted();
  }

  run.entered = true;
  if (!('round' in step)) run.verdict = endingFromHooks(step);
  else if (message) recordScreened(run, step.round.message ?? message);
}

/** Records that the reply waits. A worker's pause needs no record: it shows in its requests. */
export async function pauseReply(
  run: ThreadRun,
  status: 'asking' | 'submitted',
  signal: AbortSignal,
): Promise<void> {
  if (run.key === ROOT) run.runtime.intake.close();
  run.entered = false;
  if (run.hooks) await run.hooks.leave(pausedOutcome(run.state, run.key, status), { last: true });

  signal.throwIfAborted();
  if (run.key === ROOT) run.record({ type: 'paused', status });
}

function interruptedEnding(run: ThreadRun): Ending | undefined {
  const { reply, delegation } = run;
  if (reply.interrupt === 'timeout') return failure(`The worker timed out after ${delegation?.timeoutMs} ms`);
  const interrupted = lineOf(run.state, run.key).some((each) => each.reply?.interrupt);
  return interrupted ? { status: 'interrupted', text: reply.text } : undefined;
}

function ownEnding(run: ThreadRun): Ending {
  return (
    interruptedEnding(run) ??
    run.verdict ??
    conclusionOf(run.thread, run.limits) ??
    failure('The reply ended without a reason')
  );
}

/** Hooks may change an answer or a failure. They cannot undo an interrupt, or pass off a cut answer as whole. */
function amended(own: Ending, step: ReplyHookStep | undefined): Ending {
  if (!step || 'round' in step || own.status === 'interrupted') return own;
  const chosen = endingFromHooks(step);
  const incomplete = own.status === 'done' && own.reason !== 'completed';
  return incomplete && chosen.status === 'done' ? { ...chosen, reason: own.reason } : chosen;
}

/** Ends the reply, unless the `reply` hooks ask for another round. */
export async function endReply(run: ThreadRun, signal: AbortSignal): Promise<void> {
  recordPartialResponse(run);
  const own = ownEnding(run);
  closeCalls(run);

  const last = own.status !== 'done' || run.reply.wrapUp !== undefined;
  const step = run.hooks && (await run.hooks.leave(viaJson({ ...own, usage: run.reply.usage }), { last }));
  signal.throwIfAborted();
  if (step && 'round' in step) return recordScreened(run, step.round.message);

  // Steering that came too late for an answer gets a reply of its own. After a stop it is only kept.
  const ending = (step && 'threw' in step && interruptedEnding(run)) || amended(own, step);
  for (const { id, kind } of run.thread.queue) {
    if (kind === 'observe' || (kind === 'steer' && ending.status !== 'done'))
      run.record({ type: 'message_delivered', id });
  }
  run.record({ type: 'reply_ended', ending });
  const replied = !run.thread.queue.some(({ id }) => id === run.runtime.ownMessage);
  Object.assign(run, { entered: false, replied, verdict: undefined, hooks: undefined });
}
