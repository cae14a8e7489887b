import { type Event as UiEvent, EventType, PROTOCOL_VERSION, type RunAgentInput } from '@ag-ui/core';
import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { z } from 'zod';
import type { Command } from '../../core/commands.ts';
import { parseOrThrow } from '../../core/errors.ts';
import type { Outcome } from '../../core/outcome.ts';
import type { Run, Session } from '../../session/api.ts';
import { parseCommand } from '../../session/commands.ts';
import type { Caller } from '../caller.ts';
import { digest } from '../guards.ts';
import { frame } from '../outlet.ts';
import { type Route, route } from '../route.ts';
import { sessionIdSchema } from '../schemas.ts';
import type { Streams } from '../streams.ts';
import { answersOf, newMessagesOf } from './input.ts';
import { messagesSnapshot } from './snapshot.ts';
import { Translator } from './translator.ts';

/** A command, with the client's id for it. A retry has the same id, and so acts once. */
interface Order {
  command: Command;
  id?: string;
}

/** What a run asks for: its answers, then its new messages. With neither it asks where the session stands. */
async function ordersOf(caller: Caller, session: Session, input: RunAgentInput): Promise<Order[]> {
  const answers = answersOf(input, await session.pending());
  const messages = newMessagesOf(input.messages, await session.messages());
  const orders = messages.map(({ id, message }, index): Order => {
    const type = index === messages.length - 1 ? 'send' : 'observe';
    return { command: parseCommand({ type, message }), id: `message ${id}` };
  });

  const requestIds = Object.keys(answers);
  if (orders.length > 0 || requestIds.length === 0) await caller.allowed('write', session.id);
  if (requestIds.length > 0) {
    await caller.allowed('answer', session.id);
    orders.unshift({ command: { type: 'resume', answers }, id: `run ${input.runId} ${requestIds.join()}` });
  }
  return orders.length > 0 ? orders : [{ command: { type: 'resume' } }];
}

/** Lets go of the events that runs keep for a reader. They go on. */
function stopReading(runs: Run[]): void {
  for (const run of runs) void run[Symbol.asyncIterator]().return?.();
}

async function submitAll(caller: Caller, session: Session, orders: Order[]): Promise<Run[]> {
  const runs: Run[] = [];
  try {
    for (const { command, id } of orders) {
      const run = session.submit(command, {
        key: id && caller.scoped(`ag-ui_${digest(id).toString('base64url')}`),
      });
      if (command.type === 'observe') stopReading([run]);
      else runs.push(run);
      await run.accepted;
    }
    return runs;
  } catch (error) {
    stopReading(runs);
    throw error;
  }
}

async function* eventsOf(
  session: Session,
  runs: Run[],
  ids: { threadId: string; runId: string },
  signal: AbortSignal,
): AsyncGenerator<UiEvent[]> {
  if (signal.aborted) return stopReading(runs);
  signal.addEventListener('abort', () => stopReading(runs));

  const translator = new Translator();
  let outcome: Outcome | undefined;
  let seq = -1;
  yield [{ type: EventType.RUN_STARTED, ...ids, protocolVersion: PROTOCOL_VERSION }];

  for (const run of runs) {
    for await (const event of run) {
      if (event.seq <= seq) continue; // Runs that join one reply share its events.
      seq = event.seq;
      yield translator.take(event);
      // AG-UI cannot take text back, but a snapshot leaves the failed attempt out.
      if (event.type === 'retry') yield [messagesSnapshot(await session.messages())];
    }
    if (signal.aborted) return;
    outcome = await run.result;
  }

  yield [...translator.close(), messagesSnapshot(await session.messages())];
  if (outcome) yield [translator.finish(ids, outcome)];
}

/** The AG-UI endpoint. A thread is a session, and a pause ends a run with interrupts. */
export function agUiRoute(streams: Streams): Route {
  return route(
    {
      name: 'runAgUi',
      method: 'post',
      path: '/api/ag-ui',
      summary: 'Run the agent for an AG-UI client',
      body: RunAgentInputSchema,
      returns: z.looseObject({ type: z.enum(EventType) }),
      streams: true,
    },
    async ({ caller, body }) => {
      const { threadId, runId } = body;
      parseOrThrow(sessionIdSchema, threadId, 'invalid_input', 'Invalid threadId');
      const session = await caller.openOrCreate('read', threadId);
      await caller.allowed('read', threadId);
      const orders = await ordersOf(caller, session, body);

      streams.checkRoom();
      const runs = await submitAll(caller, session, orders);
      return streams.respond(caller, threadId, {
        items: (signal) => eventsOf(session, runs, { threadId, runId }, signal),
        encode: (events) => events.map((event) => frame(event)).join(''),
        failed: ({ code, message }) => frame({ type: EventType.RUN_ERROR, code, message }),
      });
    },
  );
}
