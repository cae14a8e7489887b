import type { AssistantMessage } from '../core/messages.ts';
import type { ModelRequest, ModelResponse, ModelStream } from '../core/model.ts';

/** What an event amounted to: only a sign of life, part of the response, or its last event. */
export type Progress = 'idle' | 'more' | 'end';

/** Folds the events of one response, reporting them as they come. */
export interface Reader<Event> {
  /** Throws a `ReportedError` for an error event. */
  read(event: Event): Progress;
  /**
   * A shortcut for an event that is a plain delta: does just what `read` would, without parsing it.
   * For any other text it does nothing and returns false.
   */
  skim(data: string): boolean;
  /** The response, or undefined if the provider has not said that it is whole. */
  result(): ModelResponse | undefined;
}

/** Whether a message's provider data, such as signatures, may be sent back. */
export type Replays = (message: AssistantMessage) => boolean;

/** A provider's format for requests and responses. */
export interface Wire<Event> {
  /** False for a model known to reject a forced tool choice. */
  forcesTools: boolean;
  /** Reasoning is valid only under the prefix that it was written under. */
  bindsReasoning: boolean;
  /** The request as UTF-8 JSON. */
  body(request: ModelRequest, replays: Replays): Uint8Array;
  reader(stream: ModelStream): Reader<Event>;
}

/** A response's content once it has finished. The calls of a refused response are never run. */
export function finalContent(
  content: ModelResponse['content'],
  finish: ModelResponse['finish'],
): ModelResponse['content'] {
  return content.filter((block) => {
    if (block.type === 'tool_call') return finish !== 'refusal';
    return block.text !== '' || (block.type === 'reasoning' && block.meta !== undefined);
  });
}

/** A token count, or null for anything that is not one. */
export function tokenCount(value: unknown): number | null {
  return typeof value === 'number' && value >= 0 ? value : null;
}
