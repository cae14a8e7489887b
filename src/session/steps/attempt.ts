import type { Attempt, ModelCallContext } from '../../../machines/model-call.ts';
import { cutOf } from '../../../machines/progress.ts';
import { boundSummary, summaryRequest } from '../../context/compaction.ts';
import { AgentError, type ErrorInfo, messageOf, ModelError } from '../../core/errors.ts';
import { textOf } from '../../core/messages.ts';
import type { ModelCallInput } from '../../core/middleware.ts';
import { checkResponse } from '../../core/model-response.ts';
import type { Model, ModelResponse, ModelStream } from '../../core/model.ts';
import { transcriptProblem } from '../../core/transcript.ts';
import { UNWATCHED } from '../calls/requests.ts';
import { conceal } from '../concealment.ts';
import { Draft } from '../draft.ts';
import { costOf } from '../engine.ts';
import { throughHooks } from '../hooks.ts';
import type { ThreadRun } from '../thread-run.ts';
import { prepareStep } from './request.ts';
import { recordResponse } from './response.ts';

/** Calls a model through the middleware. Nothing is sent until all that came before is durable. */
async function callModel(
  run: ThreadRun,
  call: ModelCallInput,
  streamFor: (call: ModelCallInput) => ModelStream,
): Promise<ModelResponse> {
  const hooks = run.profile.layers.modelCall;
  await run.commit();

  const response = await throughHooks(hooks, run.hookScope, call, async (passed) => {
    call.signal.throwIfAborted();
    const problem = hooks.length > 0 && transcriptProblem(passed.request.messages);
    if (problem) throw new AgentError('invalid_config', `Middleware made the request invalid: ${problem}`);

    const signal =
      passed.signal === call.signal ? call.signal : AbortSignal.any([call.signal, passed.signal]);
    try {
      return await passed.model.generate(passed.request, { signal, stream: streamFor(passed) });
    } catch (cause) {
      throw cause instanceof AgentError
        ? cause
        : new ModelError('model_rejected', messageOf(cause), { cause });
    }
  });
  return checkResponse(response);
}

async function respond(
  run: ThreadRun,
  chosen: Model,
  call: ModelCallContext,
  signal: AbortSignal,
): Promise<void> {
  const step = await prepareStep(run, { first: call.attempt === 1 && call.modelIndex === 0 }, signal);
  let model = chosen;

  function startDraft({ model: used, request, silent }: Omit<ModelCallInput, 'purpose' | 'signal'>): Draft {
    model = used;
    const origin = { provider: used.provider, model: used.id, prefix: request.prefix };
    const draft: Draft = new Draft({ ...step, origin }, (event) => {
      if (run.draft === draft) run.live(event);
    });
    // A stream that is held back is not shown, so an interrupt does not keep it either.
    run.draft = silent ? undefined : draft;
    run.live({ type: 'model_call_start', provider: used.provider, model: used.id, attempt: call.attempt });
    return draft;
  }

  let draft: Draft | undefined;
  const input: ModelCallInput = { model, request: step.request, purpose: 'reply', signal };
  const response = await callModel(run, input, (passed) => (draft = startDraft(passed)));
  signal.throwIfAborted();
  draft ??= startDraft(input);
  await recordResponse(run, { step, model, draft, response }, signal);
}

async function summarise(run: ThreadRun, model: Model, signal: AbortSignal): Promise<void> {
  const { messages, view } = run.thread;
  const from = cutOf(run.thread, run.limits);
  if (from === undefined) return run.record({ type: 'compacted', from: view.from });

  const older = { messages: messages.slice(view.from, from), summary: view.summary };
  const written = await throughHooks(run.profile.layers.compaction, run.hookScope, older, async (passed) => {
    const request = summaryRequest(passed, model.contextWindow);
    const { content, usage, finish } = await callModel(
      run,
      { model, request, purpose: 'summary', signal },
      () => UNWATCHED,
    );
    signal.throwIfAborted();
    run.record({ type: 'usage_added', usage, cost: costOf(run.runtime.engine, model, usage) });
    return finish === 'refusal' ? '' : textOf(content);
  });
  signal.throwIfAborted();

  const summary = boundSummary(written, run.limits.compaction.window);
  if (!summary) throw new ModelError('model_rejected', 'The summary came back empty');
  run.record({ type: 'compacted', from, summary });
}

/** Without a summary the model loses sight of the older messages, unless it was only asked for by hand. */
export function recordFailedSummary(run: ThreadRun, { message }: ErrorInfo): void {
  const { thread } = run;
  const cut = thread.compaction === 'manual' ? undefined : cutOf(thread, run.limits);
  run.record({ type: 'compacted', from: cut ?? thread.view.from, error: message });
}

function retryTime(run: ThreadRun, error: unknown, attempt: number): number | null {
  if (!(error instanceof ModelError) || !error.retryable) return null;
  const { baseDelayMs, maxDelayMs } = run.runtime.engine.retry;
  if (error.retryAfterMs !== undefined)
    return error.retryAfterMs > maxDelayMs ? null : Date.now() + error.retryAfterMs;

  const ceiling = Math.min(maxDelayMs, baseDelayMs * 2 ** (attempt - 1));
  return Date.now() + Math.round(ceiling * (0.5 + Math.random() / 2));
}

/** One attempt at a response or a summary. A failed one adds nothing to the conversation. */
export async function attempt(run: ThreadRun, call: ModelCallContext, signal: AbortSignal): Promise<Attempt> {
  const { models } = run.profile;
  const model = models[call.modelIndex] ?? models[0];

  try {
    await (call.purpose === 'reply' ? respond(run, model, call, signal) : summarise(run, model, signal));
    return { madeCalls: !!run.thread.reply?.calls.length, failure: null };
  } catch (error) {
    signal.throwIfAborted();
    run.draft = undefined;
    const failure = {
      error: conceal(error),
      retryAt: retryTime(run, error, call.attempt),
      blamesModel: error instanceof ModelError && error.code !== 'context_overflow',
      attempts: run.runtime.engine.retry.attempts,
      models: models.length,
    };
    return { madeCalls: false, failure };
  }
}
