import type { Attributes, Histogram, MeterProvider } from '@opentelemetry/api';
import type { Usage } from '../core/usage.ts';

/** The instrumentation scope of every span and metric. */
export const SCOPE_NAME = 'agentchart';

/** The conventions advise fourteen buckets for each histogram, growing by a constant factor. */
function buckets(first: number, factor: number): { explicitBucketBoundaries: number[] } {
  return { explicitBucketBoundaries: Array.from({ length: 14 }, (_, index) => first * factor ** index) };
}

/** The two histograms of the GenAI conventions. */
export class Instruments {
  readonly provider: MeterProvider;
  readonly duration: Histogram;
  readonly #tokens: Histogram;

  constructor(provider: MeterProvider) {
    const meter = provider.getMeter(SCOPE_NAME);
    this.provider = provider;
    this.duration = meter.createHistogram('gen_ai.client.operation.duration', {
      description: 'How long a reply, a model call or a tool call took',
      unit: 's',
      advice: buckets(0.01, 2),
    });
    this.#tokens = meter.createHistogram('gen_ai.client.token.usage', {
      description: 'The input and output tokens of a model call',
      unit: '{token}',
      advice: buckets(1, 4),
    });
  }

  /** Counts that the provider did not report are left out, not recorded as zero. */
  recordTokens({ inputTokens, outputTokens }: Usage, dimensions: Attributes): void {
    if (inputTokens !== null)
      this.#tokens.record(inputTokens, { ...dimensions, 'gen_ai.token.type': 'input' });
    if (outputTokens !== null)
      this.#tokens.record(outputTokens, { ...dimensions, 'gen_ai.token.type': 'output' });
  }
}
