import { z } from 'zod';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import { type AgentEvent, positionOf, SEQ_STRIDE } from '../core/events.ts';
import type { Session } from '../session/api.ts';
import { frame } from './outlet.ts';
import type { Feed } from './streams.ts';

/** A journal position, then the event's place in that record. A position alone stands for the whole record. */
export const eventIdSchema = z
  .string()
  .regex(/^\d{1,9}(:\d{1,7})?$/, 'expected the id of an event, such as 12:0');

/** Only durable events have ids, so a client's last id is always a place to resume from. */
function idOf(event: AgentEvent): string | undefined {
  return event.durable && `${positionOf(event)}:${event.seq % SEQ_STRIDE}`;
}

/** A session's events past an event id. */
export async function sessionFeed(session: Session, lastId: string): Promise<Feed<AgentEvent>> {
  const [position = 0, place] = parseOrThrow(eventIdSchema, lastId, 'invalid_input', 'Invalid Last-Event-ID')
    .split(':')
    .map(Number);

  if (position > (await session.summary()).position) {
    throw new AgentError(
      'conflict',
      `Session "${session.id}" has no position ${position}. Read it from the start.`,
    );
  }

  // One record can give several events, so the record of the last one is read again.
  const after = place === undefined ? position : Math.max(0, position - 1);
  const seen = place === undefined ? -1 : position * SEQ_STRIDE + place;
  return {
    items: (signal) => session.events({ after, signal }),
    encode: (event) => (event.seq > seen ? frame(event, idOf(event)) : ''),
  };
}
