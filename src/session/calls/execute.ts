import { messageOf } from '../../core/errors.ts';
import { viaJson } from '../../core/json.ts';
import { toBlocks } from '../../core/messages.ts';
import type { ToolCallInput } from '../../core/middleware.ts';
import { validate } from '../../core/schema.ts';
import { checkResult } from '../../core/tool-result.ts';
import type { ToolContext, ToolResult } from '../../core/tool.ts';
import type { Call } from '../../journal/state.ts';
import { throughHooks } from '../hooks.ts';
import type { ThreadRun } from '../thread-run.ts';
import { type PreparedCall, preparedOf } from './prepared.ts';
import {
  cutShort,
  endWorkers,
  type Finish,
  fromToolResult,
  offloadedRecord,
  recordResult,
  resultRecord,
} from './results.ts';
import { judge } from './ruling.ts';
import { toolContext } from './tool-context.ts';
import { outputOf } from './tool-output.ts';

/** Middleware may have changed the input, in place too, so it is held to the schema and the deny rules again. */
async function recheck(run: ThreadRun, call: Call, prepared: PreparedCall, input: unknown): Promise<unknown> {
  const { tool } = prepared;
  let value = input;
  if (input !== prepared.input) {
    const validated = await validate(tool.inputSchema, input);
    if (validated.problem !== undefined)
      throw new Error(`Middleware made the input invalid. ${validated.problem}`);
    value = validated.value;
  }

  prepared.judged = await judge(run, call.tool, tool, value);
  const forbidden = run.profile.policy.forbids(prepared.judged);
  if (forbidden) throw new Error(`Denied, so it did not run. ${forbidden}`);
  return value;
}

async function invoke(
  run: ThreadRun,
  call: Call,
  prepared: PreparedCall,
  context: ToolContext,
): Promise<ToolResult> {
  const { tool, input } = prepared;
  const hooks = run.profile.layers.tool;
  const subject: ToolCallInput = {
    name: call.tool,
    toolCallId: call.id,
    input,
    tool,
    signal: context.signal,
  };
  let called = false;
  let real: ToolResult | undefined;

  const result = await throughHooks(hooks, run.hookScope, subject, async (passed) => {
    if (called) throw new Error('Middleware may run a tool only once for each call');
    called = true;
    const checked = hooks.length > 0 ? await recheck(run, call, prepared, passed.input) : input;
    context.signal.throwIfAborted();
    if (call.result) throw new Error('The call has already finished');

    return (real = await outputOf(prepared, checked, context));
  });

  // A hook may answer while the tool is still at work.
  const outcomeUnknown = real ? real.outcomeUnknown : prepared.mayHaveActed;
  const checked = checkResult(result);
  return outcomeUnknown ? { ...checked, outcomeUnknown } : checked;
}

/** An error from anywhere but the tool itself must not read as if nothing had happened. */
function thrownResult(call: Call, { partial, mayHaveActed }: PreparedCall, error: unknown): Finish {
  const cause = messageOf(error);
  if (mayHaveActed)
    return cutShort(call, 'error', `The tool ran, but its result was lost (${cause}).`, partial);
  return { status: 'error', content: [...partial, ...toBlocks(`Error: ${cause}`)] };
}

function stoppedResult(call: Call, { stopped, tool, partial }: PreparedCall): Finish {
  const kept = viaJson(partial);
  if (stopped === 'timeout') return cutShort(call, 'error', `Timed out after ${tool.timeoutMs} ms.`, kept);
  return cutShort(call, 'interrupted', 'Interrupted.', kept);
}

/** Runs a call whose start is durable, and records whatever comes of it. */
export async function executeCall(run: ThreadRun, call: Call, actorSignal: AbortSignal): Promise<void> {
  const prepared = preparedOf(run, call);
  const controller = (prepared.controller = new AbortController());
  const changes = new Map<string, unknown>();
  actorSignal.onabort = () => controller.abort();
  run.phases.set(call.id, 'busy');

  let finish: Finish;
  try {
    finish = fromToolResult(
      await invoke(run, call, prepared, toolContext(run, call, controller.signal, changes)),
    );
    if (prepared.stopped === 'interrupt' && finish.status === 'error') finish.status = 'interrupted';
  } catch (error) {
    finish = prepared.stopped ? stoppedResult(call, prepared) : thrownResult(call, prepared, error);
  }

  const record = await offloadedRecord(run, call, { ...finish, changes });
  actorSignal.throwIfAborted();
  if (prepared.tool === run.profile.output?.tool && finish.status === 'success') {
    run.record({ type: 'output_accepted', value: viaJson(prepared.input) });
  }
  recordResult(run, call, record);
}

/** Tells a running tool to stop. */
export function abortCall(run: ThreadRun, call: Call, reason: 'interrupt' | 'timeout'): void {
  const prepared = preparedOf(run, call);
  prepared.stopped = reason;
  const name = reason === 'timeout' ? 'TimeoutError' : 'AbortError';
  prepared.controller?.abort(new DOMException(`The call was stopped by ${reason}`, name));
}

/** Records the result of a tool that did not stop within the grace. */
export function abandonCall(run: ThreadRun, call: Call): void {
  recordResult(run, call, resultRecord(run, call, stoppedResult(call, preparedOf(run, call))));
}

/** Records the endings of a call's workers as its result. */
export async function collectWorkers(run: ThreadRun, call: Call, signal: AbortSignal): Promise<void> {
  const { tool, input } = preparedOf(run, call);
  const endings = viaJson(endWorkers(run, call));

  let finish: Finish;
  try {
    finish = fromToolResult(checkResult(tool.delegate?.report(endings, input)));
  } catch (error) {
    finish = { status: 'error', content: toBlocks(`Error: ${messageOf(error)}`) };
  }

  const record = await offloadedRecord(run, call, finish);
  signal.throwIfAborted();
  recordResult(run, call, record);
}
