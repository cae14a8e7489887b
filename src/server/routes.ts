import { z } from 'zod';
import { type Command, messageInputSchema } from '../core/commands.ts';
import { agentEventSchema } from '../core/events.ts';
import { messageSchema } from '../core/messages.ts';
import { answerSchema } from '../core/requests.ts';
import type { Session } from '../session/api.ts';
import type { Caller } from './caller.ts';
import { createSession, forkSession } from './creation.ts';
import { listQuerySchema, listSessions, pendingLister } from './listing.ts';
import { type Route, route } from './route.ts';
import {
  countParameter,
  creationSchema,
  idempotencyKeySchema,
  type Receipt,
  receiptSchema,
  sessionIdSchema,
  sessionPageSchema,
  summarySchema,
  waitingSchema,
  waitQuerySchema,
} from './schemas.ts';
import { eventIdSchema, sessionFeed } from './session-feed.ts';
import type { Streams } from './streams.ts';

const SESSIONS = '/api/sessions';
const SESSION = `${SESSIONS}/:id`;

const nothing = z.strictObject({});
const justId = z.object({ id: z.string() });
const afterQuery = z.strictObject({ after: countParameter.default(0).describe('A journal position.') });
const keyed = {
  method: 'post',
  headers: z.object({ 'Idempotency-Key': idempotencyKeySchema.optional() }),
} as const;
const commanding = { ...keyed, query: waitQuerySchema, status: 202, returns: receiptSchema } as const;

/** The run belongs to the session, not to the request: it goes on whatever becomes of the connection. */
async function submit(caller: Caller, session: Session, command: Command, wait: boolean): Promise<Receipt> {
  const { key } = caller;
  if (wait) await caller.allowed('read', session.id);
  const run = session.submit(command, { key });
  void run[Symbol.asyncIterator]().return?.(); // Or it would keep its events for a reader.

  await run.accepted;
  return wait ? { id: session.id, key, outcome: await run.result } : { id: session.id, key };
}

function lifecycleRoutes(streams: Streams): Route[] {
  return [
    route(
      {
        ...commanding,
        name: 'createSession',
        path: SESSIONS,
        summary: 'Create a session, and send its first message if there is one',
        body: creationSchema,
        status: 201,
      },
      async ({ caller, query, body: { id, message } }) => {
        const session = await createSession(caller, id);
        return message ? submit(caller, session, { type: 'send', message }, query.wait) : { id: session.id };
      },
    ),
    route(
      {
        ...keyed,
        name: 'forkSession',
        path: `${SESSION}/fork`,
        summary: 'Copy the conversation, up to and including the message `at`, into a new session',
        body: z.strictObject({ at: z.string().optional(), id: sessionIdSchema.optional() }),
        status: 201,
        returns: justId,
      },
      async ({ caller, id, body }) => {
        await caller.allowed('read', id);
        return { id: (await forkSession(caller, await caller.open('fork', id), body)).id };
      },
    ),
    route(
      {
        name: 'deleteSession',
        method: 'delete',
        path: SESSION,
        summary: 'Delete a session',
        returns: justId,
      },
      async ({ caller, id }) => {
        await (await caller.open('delete', id)).delete();
        streams.end(id);
        return { id };
      },
    ),
  ];
}

function readingRoutes(streams: Streams): Route[] {
  const listPending = pendingLister();

  return [
    route(
      {
        name: 'listSessions',
        method: 'get',
        path: SESSIONS,
        summary: 'List sessions, most recently updated first',
        query: listQuerySchema,
        returns: sessionPageSchema,
      },
      ({ caller, query }) => listSessions(caller, query),
    ),
    route(
      {
        name: 'listPending',
        method: 'get',
        path: '/api/pending',
        summary: 'List every request that waits, in any session, longest wait first',
        returns: z.object({ pending: z.array(waitingSchema) }),
      },
      async ({ caller }) => ({ pending: await listPending(caller) }),
    ),
    route(
      { name: 'getSession', method: 'get', path: SESSION, summary: 'Read a summary', returns: summarySchema },
      async ({ caller, id }) => (await caller.open('read', id)).summary(),
    ),
    route(
      {
        name: 'getMessages',
        method: 'get',
        path: `${SESSION}/messages`,
        summary: 'Read the conversation',
        returns: z.object({ messages: z.array(messageSchema) }),
      },
      async ({ caller, id }) => ({ messages: await (await caller.open('read', id)).messages() }),
    ),
    route(
      {
        name: 'getHistory',
        method: 'get',
        path: `${SESSION}/history`,
        summary: 'Read the durable events',
        query: afterQuery,
        returns: z.object({ events: z.array(agentEventSchema) }),
      },
      async ({ caller, id, query }) => ({ events: await (await caller.open('read', id)).history(query) }),
    ),
    route(
      {
        name: 'streamEvents',
        method: 'get',
        path: `${SESSION}/events`,
        summary: 'Stream the durable events so far, then everything as it happens',
        query: afterQuery,
        headers: z.object({ 'Last-Event-ID': eventIdSchema.optional() }),
        returns: agentEventSchema,
        streams: true,
      },
      async ({ caller, id, query }) => {
        const lastId = caller.request.headers.get('last-event-id') || String(query.after);
        return streams.respond(caller, id, await sessionFeed(await caller.open('read', id), lastId));
      },
    ),
  ];
}

const commandRoutes: Route[] = [
  route(
    {
      ...commanding,
      name: 'send',
      path: `${SESSION}/messages`,
      summary: 'Send a message. A session that does not exist is created',
      body: z.strictObject({ message: messageInputSchema }),
    },
    async ({ caller, id, query, body }) =>
      submit(caller, await caller.openOrCreate('write', id), { type: 'send', ...body }, query.wait),
  ),
  route(
    {
      ...commanding,
      name: 'steer',
      path: `${SESSION}/steer`,
      summary: 'Reach the model at its next step',
      body: z.strictObject({ text: z.string() }),
    },
    async ({ caller, id, query, body }) =>
      submit(caller, await caller.open('write', id), { type: 'steer', ...body }, query.wait),
  ),
  route(
    {
      ...commanding,
      name: 'answer',
      path: `${SESSION}/answers`,
      summary: 'Answer pending requests, by their ids',
      body: z.strictObject({ answers: z.record(z.string(), answerSchema) }),
    },
    async ({ caller, id, query, body }) =>
      submit(caller, await caller.open('answer', id), { type: 'resume', ...body }, query.wait),
  ),
  route(
    {
      ...commanding,
      name: 'resume',
      path: `${SESSION}/resume`,
      summary: 'Continue after a crash',
      body: nothing,
    },
    async ({ caller, id, query }) =>
      submit(caller, await caller.open('write', id), { type: 'resume' }, query.wait),
  ),
  route(
    {
      ...commanding,
      name: 'interrupt',
      path: `${SESSION}/interrupt`,
      summary: 'End the reply and keep the conversation',
      body: nothing,
    },
    async ({ caller, id, query }) =>
      submit(caller, await caller.open('write', id), { type: 'interrupt' }, query.wait),
  ),
];

/** The routes that read and drive sessions. */
export function sessionRoutes(streams: Streams): Route[] {
  return [...readingRoutes(streams), ...lifecycleRoutes(streams), ...commandRoutes];
}
