import type { Attributes } from '@opentelemetry/api';
import { AgentError } from '../core/errors.ts';
import type { HookScope } from '../core/middleware.ts';
import type { Model } from '../core/model.ts';
import type { Outcome } from '../core/outcome.ts';
import type { Usage } from '../core/usage.ts';

/** Where the conventions' name for a provider is not ours. */
const PROVIDER_NAMES = new Map([
  ['gemini', 'gcp.gemini'],
  ['xai', 'x_ai'],
  ['moonshot', 'moonshot_ai'],
]);

/** What every span says of where it ran. */
export function scopeAttributes(scope: HookScope): Attributes {
  return {
    'gen_ai.agent.name': scope.agentName,
    'gen_ai.conversation.id': scope.sessionId,
    'agentchart.reply.id': scope.replyId,
  };
}

/** Which model answered. */
export function modelAttributes({ provider, id }: Model): Attributes {
  return { 'gen_ai.provider.name': PROVIDER_NAMES.get(provider) ?? provider, 'gen_ai.request.model': id };
}

/** The token counts that are known. */
export function usageAttributes(usage: Usage): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage.inputTokens ?? undefined,
    'gen_ai.usage.output_tokens': usage.outputTokens ?? undefined,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens ?? undefined,
    'gen_ai.usage.cache_creation.input_tokens': usage.cacheCreationTokens ?? undefined,
  };
}

/** How a stretch of a reply ended, and what it waits for. */
export function outcomeAttributes(outcome: Outcome): Attributes {
  return {
    'agentchart.reply.status': outcome.status,
    ...(outcome.status === 'done' && { 'agentchart.reply.reason': outcome.reason }),
    ...('pending' in outcome && {
      'agentchart.pending.tools': outcome.pending.map(({ tool }) => tool),
      'agentchart.pending.kinds': outcome.pending.map(({ kind }) => kind),
    }),
  };
}

/** A value for `error.type`: one of few, and never content. */
export function errorTypeOf(error: unknown): string {
  if (error instanceof AgentError) return error.code;
  return error instanceof Error ? error.name : '_OTHER';
}
