import { deferred } from '../../core/awaitable.ts';
import { AgentError, messageOf } from '../../core/errors.ts';
import { viaJson } from '../../core/json.ts';
import { type ContentBlock, describeContent, toBlocks } from '../../core/messages.ts';
import type { ToolCallInput } from '../../core/middleware.ts';
import type { Answer } from '../../core/requests.ts';
import { validate } from '../../core/schema.ts';
import { toToolResult } from '../../core/tool-result.ts';
import type { ToolContext, ToolResult } from '../../core/tool.ts';
import type { Call } from '../../journal/state.ts';
import { throughHooks } from '../hooks.ts';
import type { ThreadRun } from '../thread-run.ts';
import type { PreparedCall } from './prepared.ts';
import { newRequest } from './requests.ts';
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

/** The most that a generator may yield, in characters. Each chunk counts for at least `CHUNK_COST`. */
const MAX_STREAMED = 64 * 1024 * 1024;
const CHUNK_COST = 32;

type AnyGenerator = Generator<unknown, unknown> | AsyncGenerator<unknown, unknown>;

/** A call that has passed its check. */
export function preparedOf(run: ThreadRun, call: Call): PreparedCall {
  const prepared = run.prepared.get(call.id);
  if (!prepared) throw new AgentError('internal', `Call ${call.id} was not checked`);
  return prepared;
}

function isGenerator(value: unknown): value is AnyGenerator {
  if (!(value instanceof Object) || !('next' in value)) return false;
  return Symbol.asyncIterator in value || Symbol.iterator in value;
}

/** Strings run together, as pieces of one text. Data goes one value a line. */
function merge(merged: ContentBlock[], chunk: unknown, blocks: readonly ContentBlock[]): void {
  for (const block of blocks) {
    const last = merged.at(-1);
    if (block.type !== 'text' || last?.type !== 'text') merged.push({ ...block });
    else last.text += typeof chunk === 'string' ? block.text : `\n${block.text}`;
  }
}

async function drain(
  chunks: AnyGenerator,
  partial: ContentBlock[],
  context: ToolContext,
): Promise<ToolResult> {
  const result: ToolResult = { content: partial };
  let size = 0;
  try {
    for (;;) {
      const { done, value } = await chunks.next();
      if (done) return value === undefined ? result : toToolResult(value);

      const chunk = toToolResult(value);
      const text = describeContent(chunk.content);
      merge(partial, value, chunk.content);
      result.isError ||= chunk.isError;
      result.outcomeUnknown ||= chunk.outcomeUnknown;
      context.progress(text);

      context.signal.throwIfAborted();
      size += Math.max(CHUNK_COST, text.length);
      if (size > MAX_STREAMED) throw new Error(`The tool yielded more than ${MAX_STREAMED} characters`);
    }
  } finally {
    await chunks.return?.(undefined);
  }
}

async function askWhileRunning(
  run: ThreadRun,
  call: Call,
  question: { description: string; choices: string[] },
  signal: AbortSignal,
): Promise<string | undefined> {
  if (signal.aborted || call.result || run.mode === 'dont_ask') return undefined;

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

function toolContext(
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
  const { tool, input, partial } = prepared;
  const hooks = run.profile.middleware.map((middleware) => middleware.tool);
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
    const checked = hooks.some(Boolean) ? await recheck(run, call, prepared, passed.input) : input;
    context.signal.throwIfAborted();
    if (call.result) throw new Error('The call has already finished');

    const value = await tool.execute?.(checked, context);
    real = isGenerator(value) ? await drain(value, partial, context) : toToolResult(value);
    return real;
  });
  return {
    ...result,
    content: [...result.content],
    outcomeUnknown: result.outcomeUnknown || real?.outcomeUnknown,
  };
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
    const thrown: Finish = {
      status: 'error',
      content: [...prepared.partial, ...toBlocks(`Error: ${messageOf(error)}`)],
    };
    finish = prepared.stopped ? stoppedResult(call, prepared) : thrown;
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
    finish = fromToolResult(tool.delegate?.report(endings, input) ?? { content: [] });
  } catch (error) {
    finish = { status: 'error', content: toBlocks(`Error: ${messageOf(error)}`) };
  }

  const record = await offloadedRecord(run, call, finish);
  signal.throwIfAborted();
  recordResult(run, call, record);
}
