import { type Event as UiEvent, EventType, type Interrupt, type RunFinishedOutcome } from '@ag-ui/core';
import type { AgentEvent } from '../../core/events.ts';
import { newId } from '../../core/ids.ts';
import type { Outcome } from '../../core/outcome.ts';
import { answerSchema, type PendingRequest } from '../../core/requests.ts';
import { toJsonSchema } from '../../core/schema.ts';
import { addUsage, NO_USAGE } from '../../core/usage.ts';
import { verdictSchema } from './input.ts';

const KINDS = {
  approval: { reason: 'tool_call', schema: verdictSchema },
  uncertain: { reason: 'confirmation', schema: verdictSchema },
  external: { reason: 'input_required', schema: answerSchema },
  question: { reason: 'input_required', schema: { type: 'string' } },
} as const;

function interruptOf(request: PendingRequest): Interrupt {
  const { reason, schema } = KINDS[request.kind];
  return {
    id: request.id,
    reason,
    message: request.description,
    // A worker's call is not in the stream, so it is shown at the call that delegated.
    toolCallId: request.path[0]?.toolCallId ?? request.toolCallId,
    responseSchema: toJsonSchema(schema),
    metadata: { request },
  };
}

function outcomeOf(outcome: Outcome): RunFinishedOutcome {
  if (!('pending' in outcome)) return { type: outcome.status === 'interrupted' ? 'cancelled' : 'success' };

  const { pending } = outcome;
  return pending.every(({ kind, path }) => kind === 'external' && path.length === 0)
    ? { type: 'success', pendingToolCallIds: pending.map(({ toolCallId }) => toolCallId) }
    : { type: 'interrupt', interrupts: pending.map(interruptOf) };
}

/** Turns the events of one run into AG-UI's, which bracket each stretch of text with a start and an end. */
export class Translator {
  #messageId = newId('msg');
  #open: { kind: 'token' | 'reasoning'; messageId: string } | undefined;
  #streamed = { token: false, reasoning: false };
  #usage = NO_USAGE;

  take(event: AgentEvent): UiEvent[] {
    switch (event.type) {
      case 'token':
      case 'reasoning':
        return this.#say(event.type, event.content);
      case 'model_call_end':
        // A run that is replayed, or followed from another process, may have had no live events.
        return [
          ...(this.#streamed.reasoning || this.#streamed.token
            ? []
            : this.#say('reasoning', event.reasoning)),
          ...(this.#streamed.token ? [] : this.#say('token', event.text)),
          ...this.close(),
        ];
      case 'retry':
        return this.close();
      case 'tool_call': {
        const { toolCallId, tool: toolCallName, input } = event;
        return [
          { type: EventType.TOOL_CALL_START, toolCallId, toolCallName, parentMessageId: this.#messageId },
          { type: EventType.TOOL_CALL_ARGS, toolCallId, delta: JSON.stringify(input) },
          { type: EventType.TOOL_CALL_END, toolCallId },
        ];
      }
      case 'tool_result': {
        const { toolCallId, content } = event;
        this.#messageId = newId('msg');
        return [
          { type: EventType.TOOL_CALL_RESULT, messageId: newId('msg'), toolCallId, content, role: 'tool' },
        ];
      }
      case 'usage':
        if (!event.estimated) this.#usage = addUsage(this.#usage, { ...NO_USAGE, ...event });
        return [];
      case 'tool_communication':
      case 'subagent_event':
      case 'worker_done':
      case 'compaction':
        return [{ type: EventType.CUSTOM, name: `agentchart.${event.type}`, value: event }];
      default:
        return [];
    }
  }

  /** Ends the response in hand. */
  close(): UiEvent[] {
    this.#streamed = { token: false, reasoning: false };
    return this.#endText();
  }

  /** The last event. */
  finish(run: { threadId: string; runId: string }, outcome: Outcome): UiEvent {
    const { inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens } = this.#usage;
    const counts = {
      inputTokens: inputTokens ?? undefined,
      outputTokens: outputTokens ?? undefined,
      cachedInputTokens: cacheReadTokens ?? undefined,
      cacheWriteInputTokens: cacheCreationTokens ?? undefined,
    };
    const usage = (inputTokens ?? outputTokens) === null ? undefined : [counts];

    if (outcome.status === 'failed') return { type: EventType.RUN_ERROR, ...outcome.error, usage };
    const finished = { type: EventType.RUN_FINISHED, ...run, outcome: outcomeOf(outcome), usage } as const;
    if (outcome.status !== 'done') return finished;
    return { ...finished, result: outcome.output ?? undefined, metadata: { reason: outcome.reason } };
  }

  #say(kind: 'token' | 'reasoning', delta: string): UiEvent[] {
    if (!delta) return [];
    const events = this.#open?.kind === kind ? [] : this.#endText();
    const { messageId } = (this.#open ??= this.#startText(kind, events));

    this.#streamed[kind] = true;
    const type = kind === 'token' ? EventType.TEXT_MESSAGE_CONTENT : EventType.REASONING_MESSAGE_CONTENT;
    return [...events, { type, messageId, delta }];
  }

  #startText(kind: 'token' | 'reasoning', events: UiEvent[]): { kind: typeof kind; messageId: string } {
    const messageId = newId('msg');
    if (kind === 'token') {
      this.#messageId = messageId;
      events.push({ type: EventType.TEXT_MESSAGE_START, messageId, role: 'assistant' });
    } else {
      events.push(
        { type: EventType.REASONING_START, messageId },
        { type: EventType.REASONING_MESSAGE_START, messageId, role: 'reasoning' },
      );
    }
    return { kind, messageId };
  }

  #endText(): UiEvent[] {
    if (!this.#open) return [];
    const { kind, messageId } = this.#open;
    this.#open = undefined;

    if (kind === 'token') return [{ type: EventType.TEXT_MESSAGE_END, messageId }];
    return [
      { type: EventType.REASONING_MESSAGE_END, messageId },
      { type: EventType.REASONING_END, messageId },
    ];
  }
}
