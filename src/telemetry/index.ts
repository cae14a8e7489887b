import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import { z } from 'zod';
import { importPeer, parseOrThrow } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { Middleware } from '../core/middleware.ts';
import { ContentRecorder } from './content.ts';
import { Operations } from './operations.ts';
import { noteIfExternal } from './saved.ts';
import { Tracing } from './tracing.ts';

/** The options of `telemetry`. */
export interface TelemetryOptions {
  /** Record messages, instructions, tool input and output, and error messages. False by default. */
  captureContent?: boolean;
  /** A longer piece of content keeps its head and tail. 10,000 characters by default. */
  maxContentLength?: number;
  /** The global one by default. */
  tracerProvider?: TracerProvider;
  /** The global one by default. */
  meterProvider?: MeterProvider;
}

function provider<T>(method: string, what: string): z.ZodOptional<z.ZodType<T>> {
  return z.custom<T>((value) => isRecord(value) && method in value, `expected ${what}`).optional();
}

const optionsSchema = z.strictObject({
  captureContent: z.boolean().default(false),
  maxContentLength: z.int().positive().default(10_000),
  tracerProvider: provider<TracerProvider>('getTracer', 'a TracerProvider'),
  meterProvider: provider<MeterProvider>('getMeter', 'a MeterProvider'),
});

/** Middleware that reports spans and metrics by OpenTelemetry's GenAI conventions. It needs `@opentelemetry/api`. */
export function telemetry(options: TelemetryOptions = {}): Middleware {
  const settings = parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid telemetry options');
  const content = settings.captureContent ? new ContentRecorder(settings.maxContentLength) : undefined;

  const ready = importPeer('@opentelemetry/api', () => import('@opentelemetry/api')).then(
    (api) => new Tracing(api, new Operations(api, settings, content)),
  );
  ready.catch(() => {}); // A missing package fails the first reply, with its message.

  return {
    reply: async (input, next, scope) => (await ready).reply(input, next, scope),
    modelCall: async (input, next, scope) => (await ready).modelCall(input, next, scope),
    async permission(call, next, { state }) {
      const decision = await next(call);
      if (decision.behavior !== 'deny') noteIfExternal(call, state);
      return decision;
    },
    tool: async (input, next, scope) => (await ready).tool(input, next, scope),
  };
}
