import type * as Api from '@opentelemetry/api';
import { messageOf } from '../core/errors.ts';
import type { Usage } from '../core/usage.ts';
import { errorTypeOf } from './attributes.ts';
import type { ContentRecorder } from './content.ts';
import { Instruments, SCOPE_NAME } from './instruments.ts';

/** What is about to happen. */
export interface OperationPlan {
  operation: 'invoke_agent' | 'chat' | 'execute_tool';
  /** The agent, model or tool. */
  subject: string;
  parent: Api.Context;
  /** For the span and the metrics, so of few distinct values. */
  dimensions: Api.Attributes;
  /** For the span alone. */
  attributes: Api.Attributes;
  links?: Api.Link[];
  /** Tells an interrupt, which is no error, and a timeout from other failures. */
  signal?: AbortSignal;
  /** In milliseconds since 1970, for something that began earlier. */
  startTime?: number;
}

/** An operation under way. */
export interface Operation {
  span: Api.Span;
  /** The context in which its span is the active one. */
  context: Api.Context;
  /** Undefined unless content was asked for and the span is sampled. */
  content: ContentRecorder | undefined;
  fail(type: string, message: string): void;
  spend(usage: Usage): void;
  /** Ends it without waiting for its work. Later calls do nothing. */
  end(): void;
}

interface Providers {
  tracerProvider?: Api.TracerProvider;
  meterProvider?: Api.MeterProvider;
}

/** Gives each operation a span and a measurement of its duration. */
export class Operations {
  readonly #api: typeof Api;
  readonly #tracer: Api.Tracer;
  readonly #meterProvider: Api.MeterProvider | undefined;
  readonly #content: ContentRecorder | undefined;
  #cached: Instruments | undefined;

  constructor(api: typeof Api, providers: Providers, content: ContentRecorder | undefined) {
    this.#api = api;
    this.#tracer = (providers.tracerProvider ?? api.trace).getTracer(SCOPE_NAME);
    this.#meterProvider = providers.meterProvider;
    this.#content = content;
  }

  /** Runs work with its span active. A throw is recorded and passed on. */
  async run<T>(plan: OperationPlan, work: (operation: Operation) => Promise<T>): Promise<T> {
    const operation = this.start(plan);
    try {
      return await this.#api.context.with(operation.context, work, undefined, operation);
    } catch (error) {
      operation.fail(errorTypeOf(error), messageOf(error));
      throw error;
    } finally {
      operation.end();
    }
  }

  /** Starts an operation that the caller must end. */
  start({ operation, subject, parent, links, signal, startTime, ...plan }: OperationPlan): Operation {
    const { SpanKind, SpanStatusCode, trace } = this.#api;
    const dimensions: Api.Attributes = { 'gen_ai.operation.name': operation, ...plan.dimensions };
    const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const options = { kind, links, startTime, attributes: { ...dimensions, ...plan.attributes } };

    const span = this.#tracer.startSpan(`${operation} ${subject}`, options, parent);
    const context = trace.setSpan(parent, span);
    const content = span.isRecording() ? this.#content : undefined;
    const startedAt = performance.now() - (startTime === undefined ? 0 : Date.now() - startTime);
    let failure: { type: string; message: string } | undefined;
    let ended = false;

    const end = (): void => {
      if (ended) return;
      ended = true;

      if (signal?.aborted && errorTypeOf(signal.reason) === 'TimeoutError') {
        failure = { type: 'timeout', message: messageOf(signal.reason) };
      } else if (signal?.aborted) {
        failure = undefined;
        span.setAttribute('agentchart.interrupted', true);
      }

      const error = failure && { 'error.type': failure.type };
      // Errors quote prompts and tool input, so their text is content too.
      if (failure) span.setStatus({ code: SpanStatusCode.ERROR, message: content?.clip(failure.message) });
      span.setAttributes(error ?? {}).end();

      const seconds = (performance.now() - startedAt) / 1000;
      this.#instruments().duration.record(seconds, { ...dimensions, ...error }, context);
    };

    return {
      span,
      context,
      content,
      end,
      fail: (type, message) => void (failure = { type, message }),
      spend: (usage) => this.#instruments().recordTokens(usage, dimensions),
    };
  }

  /** Unlike a tracer, a meter that was taken before the SDK was registered stays mute. */
  #instruments(): Instruments {
    const provider = this.#meterProvider ?? this.#api.metrics.getMeterProvider();
    if (this.#cached?.provider !== provider) this.#cached = new Instruments(provider);
    return this.#cached;
  }
}
