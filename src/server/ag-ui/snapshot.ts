import {
  type ContentPart,
  EventType,
  type Message as UiMessage,
  type MessagesSnapshotEvent,
} from '@ag-ui/core';
import { type AssistantMessage, type ContentBlock, type Message, textOf } from '../../core/messages.ts';

function partsOf(blocks: ContentBlock[]): string | ContentPart[] {
  const [first] = blocks;
  if (blocks.length === 1 && first?.type === 'text') return first.text;
  return blocks.map((block) =>
    block.type === 'text'
      ? { type: 'text', text: block.text }
      : { type: 'image', source: { type: 'data', value: block.data, mimeType: block.mediaType } },
  );
}

function fromAssistant({ id, content }: AssistantMessage): UiMessage[] {
  const toolCalls = content
    .filter((block) => block.type === 'tool_call')
    .map((call) => ({
      id: call.id,
      type: 'function' as const,
      function: { name: call.name, arguments: JSON.stringify(call.input) },
    }));
  const answer: UiMessage = {
    id,
    role: 'assistant',
    content: textOf(content),
    ...(toolCalls[0] && { toolCalls }),
  };

  const reasoning = textOf(content, 'reasoning');
  return reasoning ? [{ id: `${id}_reasoning`, role: 'reasoning', content: reasoning }, answer] : [answer];
}

function translate(message: Message): UiMessage[] {
  const { id } = message;
  if (message.role === 'assistant') return fromAssistant(message);
  if (message.role === 'user')
    return message.hint ? [] : [{ id, role: 'user', content: partsOf(message.content) }];

  const { toolCallId, status, content } = message;
  return [
    {
      id,
      role: 'tool',
      toolCallId,
      content: partsOf(content),
      ...(status !== 'success' && { error: status }),
    },
  ];
}

/** The event that replaces a client's messages with the session's. */
export function messagesSnapshot(messages: Message[]): MessagesSnapshotEvent {
  return { type: EventType.MESSAGES_SNAPSHOT, messages: messages.flatMap(translate) };
}
