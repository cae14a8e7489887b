import { deferred } from '../../core/awaitable.ts';
import type { Answer } from '../../core/requests.ts';
import type { ToolContext } from '../../core/tool.ts';
import type { Call } from '../../journal/state.ts';
import type { ThreadRun } from '../thread-run.ts';
import { preparedOf } from './prepared.ts';
import { newRequest } from './requests.ts';

async function askWhileRunning(
  run: ThreadRun,
  call: Call,
  question: { description: string; choices: string[] },
  signal: AbortSignal,
): Promise<string | undefined> {
  if (signal.aborted || call.result || run.mode === 'dont_ask' || run.runtime.draining) return undefined;

  const answered = deferred<Answer | undefined>();
  const giveUp = (): void => answered.resolve(undefined);
  signal.addEventListener('abort', giveUp);
  run.runtime.listening.set(call.id, answered.resolve);
  try {
    run.record({ type: 'call_parked', callId: call.id, request: newRequest('question', call, question) });
    run.runtime.notify({ type: 'changed' });
    await run.commit();
    const answer = await answered.promise;
    await run.commit();
    return answer?.type === 'answer' ? answer.text : undefined;
  } finally {
    signal.removeEventListener('abort', giveUp);
    run.runtime.listening.delete(call.id);
  }
}

/** What a running tool is given. Its changes of `state` go into `changes`, to be saved with its result. */
export function toolContext(
  run: ThreadRun,
  call: Call,
  signal: AbortSignal,
  changes: Map<string, unknown>,
): ToolContext {
  const prepared = preparedOf(run, call);
  let asking: Promise<unknown> = Promise.resolve();

  return {
    ...run.scope,
    signal,
    toolCallId: call.id,
    idempotencyKey: call.idempotencyKey,
    state: run.scratch(changes),
    canRead: (path) => run.profile.policy.canRead(prepared.judged, path),
    progress(content) {
      if (call.result || !content) return;
      run.live({
        type: 'tool_communication',
        content,
        toolCallId: call.id,
        toolName: call.tool,
        source: 'tool',
      });
    },
    ask(description, choices = []) {
      // A call has one request at a time.
      const answer = asking.then(() =>
        askWhileRunning(run, call, { description, choices: [...choices] }, signal),
      );
      asking = answer.catch(() => {});
      return answer;
    },
  };
}
