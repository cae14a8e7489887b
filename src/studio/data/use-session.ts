import { createParser } from 'eventsource-parser';
import { useEffect, useState } from 'react';
import { type AgentEvent, positionOf, SEQ_STRIDE } from '../../core/events.ts';
import { emptyView, type EventView } from '../../core/timeline-view.ts';
import { reduceEvents } from '../../core/timeline.ts';
import { Recording } from '../timeline/recording.ts';
import { ApiError, get, pause, request, sessionPath } from './api.ts';

const FRAME_MS = 16;
const RECONNECT_MS = 1000;

/** One session, as far as it has been heard. */
interface SessionFeed {
  view: EventView;
  recording: Recording;
  loaded: boolean;
  /** Why the server will not show it. */
  problem?: string;
}

function emptyFeed(): SessionFeed {
  return { view: emptyView, recording: new Recording(), loaded: false };
}

/** Reads server-sent events until the stream ends. `EventSource` cannot send a token. */
async function listen(
  id: string,
  seq: number,
  signal: AbortSignal,
  heard: (event: AgentEvent) => void,
): Promise<void> {
  const lastId = seq < 0 ? '0' : `${positionOf({ seq })}:${seq % SEQ_STRIDE}`;
  const { body } = await request(sessionPath(id, 'events'), { signal, headers: { 'last-event-id': lastId } });
  const parser = createParser({ onEvent: ({ data }) => heard(JSON.parse(data)) });
  await body
    ?.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}

async function follow(id: string, signal: AbortSignal, show: (feed: SessionFeed) => void): Promise<void> {
  let feed = emptyFeed();
  let waiting: AgentEvent[] = [];

  function update(changes: Partial<SessionFeed>): void {
    feed = { ...feed, ...changes };
    if (!signal.aborted) show(feed);
  }

  function take(events: AgentEvent[]): void {
    for (const event of events) feed.recording.add(event);
    update({ view: reduceEvents(feed.view, events), loaded: true, problem: undefined });
  }

  function flush(): void {
    if (waiting.length > 0) take(waiting);
    waiting = [];
  }

  /** However fast tokens come, the page renders once a frame. */
  function heard(event: AgentEvent): void {
    if (waiting.push(event) === 1) setTimeout(flush, FRAME_MS);
  }

  while (!signal.aborted) {
    try {
      if (!feed.loaded)
        take((await get<{ events: AgentEvent[] }>(sessionPath(id, 'history'), signal)).events);
      await listen(id, feed.view.seq, signal, heard).finally(flush);
    } catch (error) {
      // The session is gone, or is not the one that was being read.
      if (error instanceof ApiError && [400, 403, 404, 409].includes(error.status)) {
        update({ ...emptyFeed(), problem: error.message });
      }
    }
    await pause(RECONNECT_MS);
  }
}

/** Follows a session, and takes up where it left off whenever the connection breaks. */
export function useSession(id: string): SessionFeed {
  const [feed, setFeed] = useState(emptyFeed);

  useEffect(() => {
    const stop = new AbortController();
    void follow(id, stop.signal, setFeed);
    return () => stop.abort();
  }, [id]);
  return feed;
}
