import { z } from 'zod';
import { type ListQuery, type SessionInfo, sessionStatusSchema } from '../core/store.ts';
import type { Agent } from '../session/agent.ts';
import type { Caller } from './caller.ts';
import { countParameter, type SessionPage, type Waiting } from './schemas.ts';

const PAGE = 200;

/** The query that lists sessions. A cursor is the last entry's `updatedAt`, a colon and its id. */
export const listQuerySchema = z.strictObject({
  status: sessionStatusSchema.optional(),
  limit: countParameter.pipe(z.int().min(1).max(1000)).default(100),
  after: z
    .string()
    .regex(/^\d{1,15}:./s, 'expected the `next` of the page before')
    .transform((cursor) => ({ updatedAt: parseInt(cursor), id: cursor.slice(cursor.indexOf(':') + 1) }))
    .optional(),
});

/** Every stored session that fits, a page at a time. */
export async function* eachSession(agent: Agent, query: ListQuery): AsyncGenerator<SessionInfo> {
  for (let { after } = query; ;) {
    const page = await agent.sessions({ status: query.status, after, limit: PAGE });
    yield* page;
    after = page[PAGE - 1];
    if (!after) return;
  }
}

/** One page of the sessions that the caller may read. Its cursor is one of those, so it gives away no other. */
export async function listSessions(
  caller: Caller,
  query: z.output<typeof listQuerySchema>,
): Promise<SessionPage> {
  const sessions: SessionPage['sessions'] = [];

  for await (const { id, status, position, updatedAt } of eachSession(caller.agent, query)) {
    if (!(await caller.may('read', id))) continue;
    const last = sessions[query.limit - 1];
    if (last) return { sessions, next: `${last.updatedAt}:${last.id}` };
    sessions.push({ id, status, position, updatedAt });
  }
  return { sessions };
}

/** Returns a function that lists what waits. It is polled, so it reads a journal again only after a change. */
export function pendingLister(): (caller: Caller) => Promise<Waiting[]> {
  let known = new Map<string, { version: string; waiting: Waiting[] }>();

  return async (caller) => {
    const open = new Map<string, SessionInfo>();
    // One call of a batch can be asking while another runs.
    for (const status of ['running', 'submitted', 'asking'] as const) {
      for await (const info of eachSession(caller.agent, { status })) open.set(info.id, info);
    }
    known = new Map([...known].filter(([id]) => open.has(id)));

    const everything: Waiting[] = [];
    for (const { id, position, updatedAt } of [...open.values()].sort((a, b) => a.updatedAt - b.updatedAt)) {
      if (!(await caller.may('read', id))) continue;

      const version = `${position}:${updatedAt}`;
      let entry = known.get(id);
      if (entry?.version !== version) {
        const pending = await caller.agent.session(id).pending();
        entry = { version, waiting: pending.map((request) => ({ ...request, sessionId: id })) };
        known.set(id, entry);
      }
      everything.push(...entry.waiting);
    }
    return everything;
  };
}
