import { useCallback, useEffect, useState } from 'react';
import { type Message, textOf } from '../../core/messages.ts';
import type { SessionPage, Waiting } from '../../server/schemas.ts';
import { ApiError, get, sessionPath } from './api.ts';

const POLL_MS = 1500;
const PAGE = 50;
/** A longer conversation is not fetched just for its first line. */
const MAX_POSITION_FOR_TITLE = 500;

type Listed = SessionPage['sessions'][number];

/** What the server has: its sessions, and everything that waits in them. */
export interface Overview {
  connection: 'connecting' | 'online' | 'offline' | 'unauthorized';
  sessions: Listed[];
  pending: Waiting[];
  hasMore: boolean;
  /** The time of the last look. */
  at: number;
}

const titles = new Map<string, string>();

function hasGeneratedId(id: string): boolean {
  return /^ses_[\da-f]{32}$/.test(id);
}

/** The id that someone chose for a session, or else its first message. */
export function titleOf(id: string): string {
  return hasGeneratedId(id) ? (titles.get(id) ?? id.slice(0, 12)) : id;
}

/** Notes a session's first message. */
export function noteTitle(id: string, text: string | undefined): void {
  if (text?.trim()) titles.set(id, text.slice(0, 120));
}

async function fetchTitle({ id, position }: Listed, signal: AbortSignal): Promise<void> {
  if (titles.has(id) || !hasGeneratedId(id) || position > MAX_POSITION_FOR_TITLE) return;
  titles.set(id, id.slice(0, 12));
  try {
    const { messages } = await get<{ messages: Message[] }>(sessionPath(id, 'messages'), signal);
    noteTitle(id, textOf(messages[0]?.content ?? []));
  } catch {
    titles.delete(id);
  }
}

async function look(pages: number, signal: AbortSignal): Promise<Omit<Overview, 'connection'>> {
  const sessions: Listed[] = [];
  let next: string | undefined = '';
  for (let page = 0; page < pages && next !== undefined; page++) {
    const after: string = next && `&after=${encodeURIComponent(next)}`;
    const found = await get<SessionPage>(`sessions?limit=${PAGE}${after}`, signal);
    sessions.push(...found.sessions);
    next = found.next;
  }

  const { pending } = await get<{ pending: Waiting[] }>('pending', signal);
  await Promise.all(sessions.map((session) => fetchTitle(session, signal)));
  return { sessions, pending, hasMore: next !== undefined, at: Date.now() };
}

/** Polls the server. `refresh` looks at once, and `showMore` lists another page of sessions. */
export function useOverview(): Overview & { refresh: () => void; showMore: () => void } {
  const [query, setQuery] = useState({ pages: 1 });
  const [overview, setOverview] = useState<Overview>({
    connection: 'connecting',
    sessions: [],
    pending: [],
    hasMore: false,
    at: 0,
  });

  useEffect(() => {
    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout>;

    async function poll(): Promise<void> {
      const news = await look(query.pages, stop.signal).then(
        (found): Partial<Overview> => ({ ...found, connection: 'online' }),
        (error: unknown): Partial<Overview> => ({
          connection: error instanceof ApiError && error.status === 401 ? 'unauthorized' : 'offline',
        }),
      );
      if (stop.signal.aborted) return;
      setOverview((known) => ({ ...known, ...news }));
      timer = setTimeout(() => void poll(), POLL_MS);
    }

    void poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [query]);

  const refresh = useCallback(() => setQuery((same) => ({ ...same })), []);
  return { ...overview, refresh, showMore: () => setQuery(({ pages }) => ({ pages: pages + 1 })) };
}
