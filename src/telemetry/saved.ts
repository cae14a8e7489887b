// What tracing keeps in the session's state, because the next stretch may run in another process.
import type { Link, SpanContext } from '@opentelemetry/api';
import { z } from 'zod';
import type { Message, ToolMessage } from '../core/messages.ts';
import type { CallInput, HookScope } from '../core/middleware.ts';
import type { ToolState } from '../core/tool.ts';

const SPAN_KEY = 'telemetry.span';
const EXTERNAL_KEY = 'telemetry.external';

const spanSchema = z.object({
  replyId: z.string(),
  traceId: z.string(),
  spanId: z.string(),
  traceFlags: z.number(),
});

/** When each external call was handed out, by call id. */
const externalSchema = z.record(z.string(), z.number()).default({});

/** Keeps a stretch's span for the next stretch to link to. */
export function saveSpan({ traceId, spanId, traceFlags }: SpanContext, { state, replyId }: HookScope): void {
  state.set(SPAN_KEY, { replyId, traceId, spanId, traceFlags });
}

/** The link to this reply's last stretch, if it has had one. */
export function linksToEarlierStretch({ state, replyId }: HookScope): Link[] {
  const { data: saved } = spanSchema.safeParse(state.get(SPAN_KEY));
  if (saved?.replyId !== replyId) return [];

  const { traceId, spanId, traceFlags } = saved;
  return [{ context: { traceId, spanId, traceFlags, isRemote: true } }];
}

/** Notes the time for an external tool's call. A call is judged again once approved, and that time counts. */
export function noteIfExternal({ tool, toolCallId }: CallInput, state: ToolState): void {
  if (tool.execute || tool.question || tool.delegate) return;
  state.set(EXTERNAL_KEY, { ...externalSchema.parse(state.get(EXTERNAL_KEY)), [toolCallId]: Date.now() });
}

/** The results that external executors gave for the noted calls. Each is returned once. */
export function takeExternalResults(
  messages: readonly Message[],
  state: ToolState,
): { result: ToolMessage; handedOutAt: number }[] {
  const saved = state.get(EXTERNAL_KEY);
  if (saved === undefined) return [];
  state.set(EXTERNAL_KEY, undefined);

  const times = externalSchema.parse(saved);
  return messages.flatMap((result) => {
    if (result.role !== 'tool' || result.status === 'denied' || result.status === 'interrupted') return [];
    const handedOutAt = times[result.toolCallId];
    return handedOutAt === undefined ? [] : { result, handedOutAt };
  });
}
