import type * as Api from '@opentelemetry/api';
import { describeContent, type Message, toBlocks } from '../core/messages.ts';
import type { HookScope, ModelCallInput, ReplyInput, ToolCallInput } from '../core/middleware.ts';
import type { ModelResponse } from '../core/model.ts';
import type { Outcome } from '../core/outcome.ts';
import type { WorkerPath } from '../core/requests.ts';
import type { ToolResult } from '../core/tool.ts';
import { addUsage, NO_USAGE, type Usage } from '../core/usage.ts';
import { modelAttributes, outcomeAttributes, scopeAttributes, usageAttributes } from './attributes.ts';
import { finishReasonOf } from './content.ts';
import type { Operation, OperationPlan, Operations } from './operations.ts';
import { linksToEarlierStretch, saveSpan, takeExternalResults } from './saved.ts';

type Next<Input, Result> = (input: Input) => Promise<Result>;

/** A reply from its start or resumption to its pause or end. */
interface Stretch {
  operation: Operation;
  /** Of this stretch's own model calls. An outcome's usage would count earlier stretches and workers again. */
  usage: Usage;
  /** Tools and models that ignore their signal are given up, and never return. */
  open: Set<Operation>;
}

function placeOf(sessionId: string, path: WorkerPath): string {
  return JSON.stringify([sessionId, path.map(({ toolCallId, workerIdx }) => [toolCallId, workerIdx])]);
}

function toolPlan(name: string, toolCallId: string, scope: HookScope): Omit<OperationPlan, 'parent'> {
  return {
    operation: 'execute_tool',
    subject: name,
    dimensions: { 'gen_ai.tool.name': name },
    attributes: {
      ...scopeAttributes(scope),
      'gen_ai.tool.call.id': toolCallId,
      'gen_ai.tool.type': 'function',
    },
  };
}

function recordResult(operation: Operation, { content, isError }: ToolResult): void {
  if (operation.content) operation.span.setAttributes(operation.content.result(content));
  if (isError) operation.fail('tool_error', describeContent(content));
}

/** The hooks. Async context does not flow from a reply to its steps, so open stretches are looked up. */
export class Tracing {
  readonly #api: typeof Api;
  readonly #operations: Operations;
  readonly #byReply = new Map<string, Stretch>();
  /** For workers, which know their path but not their parent's reply. */
  readonly #byPlace = new Map<string, Stretch>();

  constructor(api: typeof Api, operations: Operations) {
    this.#api = api;
    this.#operations = operations;
  }

  reply(input: ReplyInput, next: Next<ReplyInput, Outcome>, scope: HookScope): Promise<Outcome> {
    const { sessionId, replyId, path, agentName } = scope;
    const delegation = path.at(-1);
    const delegator = delegation && this.#byPlace.get(placeOf(sessionId, path.slice(0, -1)));
    const parent = delegator?.operation.context ?? this.#api.context.active();

    const plan = {
      operation: 'invoke_agent',
      subject: agentName,
      parent,
      links: linksToEarlierStretch(scope),
      dimensions: { 'gen_ai.agent.name': agentName },
      attributes: {
        ...scopeAttributes(scope),
        'agentchart.reply.resumed': input.message === undefined,
        'agentchart.worker.tool_call_id': delegation?.toolCallId,
        'agentchart.worker.index': delegation?.workerIdx,
      },
    } as const;

    return this.#operations.run(plan, async (operation) => {
      const { span, content } = operation;
      const stretch: Stretch = { operation, usage: NO_USAGE, open: new Set() };
      const place = placeOf(sessionId, path);
      this.#byReply.set(replyId, stretch);
      this.#byPlace.set(place, stretch);
      // Now and not at the pause, so that a stretch which follows a crash is linked too.
      if (this.#api.isSpanContextValid(span.spanContext())) saveSpan(span.spanContext(), scope);
      if (content && input.message) span.setAttributes(content.input(input.message));

      try {
        // The engine goes on in the caller's context: it emits events and starts later replies from there.
        const outcome = await this.#api.context.with(parent, next, undefined, input);
        span.setAttributes(outcomeAttributes(outcome));
        if (outcome.status === 'failed') operation.fail(outcome.error.code, outcome.error.message);
        if (content && outcome.status === 'done') {
          const reason = outcome.reason === 'completed' ? 'stop' : outcome.reason;
          span.setAttributes(content.output(toBlocks(outcome.text), reason));
        }
        return outcome;
      } finally {
        for (const abandoned of stretch.open) abandoned.end();
        span.setAttributes(usageAttributes(stretch.usage));
        if (this.#byReply.get(replyId) === stretch) this.#byReply.delete(replyId);
        if (this.#byPlace.get(place) === stretch) this.#byPlace.delete(place);
      }
    });
  }

  modelCall(
    input: ModelCallInput,
    next: Next<ModelCallInput, ModelResponse>,
    scope: HookScope,
  ): Promise<ModelResponse> {
    const { model, request, purpose, signal } = input;
    const stretch = this.#byReply.get(scope.replyId);
    const dimensions = modelAttributes(model);
    stretch?.operation.span.setAttributes(dimensions);
    if (purpose === 'reply') this.#reportExternalCalls(request.messages, scope);

    const plan = {
      operation: 'chat',
      subject: model.id,
      signal,
      dimensions,
      attributes: {
        ...scopeAttributes(scope),
        'gen_ai.output.type': request.output && 'json',
        'agentchart.model.purpose': purpose,
      },
    } as const;

    return this.#step(scope, plan, async (operation) => {
      const { span, content } = operation;
      if (content) span.setAttributes(content.request(request));

      const response = await next(input);
      const finishReason = finishReasonOf(response);
      span.setAttributes({
        'gen_ai.response.id': response.id,
        'gen_ai.response.finish_reasons': [finishReason],
        ...usageAttributes(response.usage),
        ...content?.output(response.content, finishReason),
      });
      operation.spend(response.usage);
      if (stretch) stretch.usage = addUsage(stretch.usage, response.usage);
      return response;
    });
  }

  tool(input: ToolCallInput, next: Next<ToolCallInput, ToolResult>, scope: HookScope): Promise<ToolResult> {
    const plan = { ...toolPlan(input.name, input.toolCallId, scope), signal: input.signal };

    return this.#step(scope, plan, async (operation) => {
      const { span, content } = operation;
      span.setAttribute('gen_ai.tool.description', input.tool.description);
      if (content) span.setAttributes(content.arguments(input.input));

      const result = await next(input);
      if (result.outcomeUnknown) span.setAttribute('agentchart.tool.outcome_unknown', true);
      recordResult(operation, result);
      return result;
    });
  }

  #step<T>(
    scope: HookScope,
    plan: Omit<OperationPlan, 'parent'>,
    work: (operation: Operation) => Promise<T>,
  ): Promise<T> {
    const open = this.#byReply.get(scope.replyId)?.open;
    return this.#operations.run({ ...plan, parent: this.#contextOf(scope) }, (operation) => {
      open?.add(operation);
      return work(operation).finally(() => open?.delete(operation));
    });
  }

  /** No hook runs for an external call, so its span is made when its result is about to reach the model. */
  #reportExternalCalls(messages: readonly Message[], scope: HookScope): void {
    for (const { result, handedOutAt } of takeExternalResults(messages, scope.state)) {
      const plan = toolPlan(result.tool, result.toolCallId, scope);
      const operation = this.#operations.start({
        ...plan,
        parent: this.#contextOf(scope),
        startTime: handedOutAt,
      });
      operation.span.setAttribute('agentchart.tool.external', true);
      recordResult(operation, { content: result.content, isError: result.status === 'error' });
      operation.end();
    }
  }

  #contextOf(scope: HookScope): Api.Context {
    return this.#byReply.get(scope.replyId)?.operation.context ?? this.#api.context.active();
  }
}
