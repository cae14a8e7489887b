import type { ActorLogic, AnyActorRef, EventObject, Snapshot } from 'xstate';
import type { AgentInput } from '../../machines/agent-setup.ts';
import type { Command } from '../core/commands.ts';
import { AgentError, errorInfo } from '../core/errors.ts';
import { type AgentEvent, type EventBody, SEQ_STRIDE } from '../core/events.ts';
import { viaJson } from '../core/json.ts';
import type { Message } from '../core/messages.ts';
import type { Outcome } from '../core/outcome.ts';
import type { PendingRequest } from '../core/requests.ts';
import { parseSnapshot } from '../journal/snapshot.ts';
import type { State } from '../journal/state.ts';
import { messagesOf, outcomeOf, pendingOf, statusOf, threadOf } from '../journal/views.ts';
import { adopt } from './adopt.ts';
import { checkName, parseCommand } from './commands.ts';
import type { Engine } from './engine.ts';
import type { Ticket } from './intake.ts';
import { Replica } from './replica.ts';
import { Runtime } from './runtime.ts';

/** A symbol key, which JSON and inspectors pass over. */
export const RUNTIME = Symbol('agentchart.runtime');
const BOOT = Symbol('agentchart.boot');

/** What XState's own persistence keeps of the journal actor. */
interface Persisted {
  state: State;
  durable: { position: number; at: number } | undefined;
  /** Commands that were sent and not yet admitted. */
  commands: Command[];
  ownMessage: string | undefined;
}

type JournalSnapshot = Snapshot<undefined> & {
  [RUNTIME]: Runtime;
  /** What to do at the first start. React's strict mode starts an actor twice. */
  [BOOT]: (() => void)[];
};

type JournalInput = AgentInput & { [RUNTIME]?: Runtime };

const lastSeqs = new WeakMap<Runtime, number>();

/** The runtime that the journal actor with this system id holds. */
export function runtimeOf(system: AnyActorRef['system'], journal: string): Runtime {
  const snapshot: JournalSnapshot = system.get(journal).getSnapshot();
  return snapshot[RUNTIME];
}

/** Emits an event that no record stands behind. Its `seq` falls between those of its neighbours. */
function announce(runtime: Runtime, body: EventBody): void {
  const { sessionId, position } = runtime.state;
  const before = lastSeqs.get(runtime) ?? (position + 1) * SEQ_STRIDE - 1;
  const seq = before + (Math.floor(before) + 1 - before) / 2;
  lastSeqs.set(runtime, seq);
  const event: AgentEvent = {
    ...body,
    sessionId,
    replyId: threadOf(runtime.state).reply?.id ?? '',
    seq,
    at: Date.now(),
  };
  runtime.notify({ type: 'announce', event });
}

function submit(runtime: Runtime, event: unknown, refuse: (error: unknown) => void): void {
  const accept: Ticket['accept'] = ({ messageId }) => (runtime.ownMessage ??= messageId);
  try {
    runtime.intake.add({
      command: parseCommand(event),
      ticket: { accept, refuse, redirect() {}, finish() {} },
    });
  } catch (error) {
    refuse(error);
  }
}

/** Hands an event that a user sent to an embedded actor to the intake. A refusal comes back as an event. */
export function submitEvent(runtime: Runtime, event: unknown): void {
  submit(runtime, event, (error) => {
    const { message, code } = errorInfo(error);
    announce(runtime, { type: 'refused', content: message, code });
  });
}

/** An actor whose input is refused fails, or a parent would wait for ever. */
function submitInput(runtime: Runtime, message: unknown): void {
  submit(runtime, { type: 'send', message }, (error) => runtime.fail(error));
  if (!runtime.failure) runtime.notify({ type: 'go' });
}

/** An actor opened on a stored session shows where it stands, and continues what a crash left. */
function takeUp(runtime: Runtime): void {
  runtime.replica
    .view((state) => state.position > 0)
    .then((exists) => exists && runtime.notify({ type: 'resume' }))
    .catch((error: unknown) => runtime.fail(error));
}

function begin(runtime: Runtime, { message, ...rest }: AgentInput): void {
  const [stray] = Object.keys(rest);
  if (stray !== undefined)
    runtime.fail(
      new AgentError('invalid_input', `The input takes "sessionId" and "message", not "${stray}"`),
    );
  else if (message === undefined) takeUp(runtime);
  else submitInput(runtime, message);
}

function checkRestored(runtime: Runtime, { state, durable, commands, ownMessage }: Persisted): void {
  runtime.ownMessage = ownMessage;
  runtime.ready = adopt(runtime.engine.store, viaJson(state), durable);
  runtime.ready.catch((error: unknown) => {
    runtime.ready = Promise.resolve();
    runtime.replica.stale = true;
    runtime.fail(error);
  });

  if (statusOf(state) === 'running') submitEvent(runtime, { type: 'resume' });
  for (const command of commands) submitEvent(runtime, command);
  runtime.notify({ type: 'restored' });
}

function snapshotOf(runtime: Runtime, boot?: () => void): JournalSnapshot {
  return {
    status: 'active',
    output: undefined,
    error: undefined,
    [RUNTIME]: runtime,
    [BOOT]: boot ? [boot] : [],
  };
}

function embed(engine: Engine, sessionId: string, state?: State): Runtime {
  const runtime = new Runtime(engine, new Replica(engine.store, checkName(sessionId, 'session id'), state), {
    embedded: true,
  });
  runtime.replica.listen((event) => {
    // Only what this actor does is emitted, not the history that it reads on opening.
    if (!runtime.replica.writer && runtime.replica.stale) return;
    lastSeqs.set(runtime, event.seq);
    runtime.notify({ type: 'announce', event });
  });
  return runtime;
}

function attach(runtime: Runtime, parent: AnyActorRef | undefined): void {
  runtime.notify = (event) => {
    const { failure } = runtime;
    if (event.type === 'broken' && failure?.status === 'failed' && runtime.embedded) {
      announce(runtime, { type: 'error', content: failure.error.message, code: failure.error.code });
    }
    if (parent?.getSnapshot().status === 'active') parent.send(event);
  };
}

/** An actor that is stopped lets go of its lease. A command that it had not admitted waits for a restart. */
function detach(runtime: Runtime): void {
  runtime.notify = () => {};
  if (!runtime.engine.active.has(runtime)) return;
  const { waiting } = runtime.intake;
  runtime.intake.waiting = [];
  runtime.fail(new AgentError('closed', 'The actor was stopped'));
  runtime.intake.waiting = waiting;
}

/** The actor that holds a session's fold. `engine` is needed unless the input brings a runtime. */
export function journalLogic(engine?: Engine): ActorLogic<JournalSnapshot, EventObject, JournalInput> {
  function requireEngine(): Engine {
    if (!engine) throw new AgentError('internal', 'This chart belongs to a session');
    return engine;
  }

  return {
    getInitialSnapshot(_scope, { [RUNTIME]: given, sessionId = '', ...input }) {
      if (given) return snapshotOf(given);
      const runtime = embed(requireEngine(), sessionId);
      return snapshotOf(runtime, () => begin(runtime, input));
    },

    start(snapshot, { self }) {
      attach(snapshot[RUNTIME], self._parent);
      snapshot[BOOT].pop()?.();
    },

    transition(snapshot, event) {
      if (event.type === 'xstate.stop') detach(snapshot[RUNTIME]);
      return snapshot;
    },

    getPersistedSnapshot({ [RUNTIME]: { state, intake, replica, writer, ownMessage } }) {
      const commands = intake.waiting.flatMap(({ command, ticket }) => (ticket ? [command] : []));
      const persisted: Persisted = {
        state,
        durable: replica.writer && writer?.durable,
        commands,
        ownMessage,
      };
      return { status: 'active', output: undefined, error: undefined, ...viaJson(persisted) };
    },

    restoreSnapshot(data) {
      const persisted = data as unknown as Persisted; // `state` is checked, as are commands.
      try {
        const parsed = parseSnapshot(persisted.state);
        const runtime = embed(requireEngine(), parsed.sessionId, parsed);
        return snapshotOf(runtime, () => checkRestored(runtime, { ...persisted, state: parsed }));
      } catch (error) {
        // XState would not start a child that throws here, and the chart would hang.
        const runtime = embed(requireEngine(), 'damaged');
        runtime.ready = Promise.reject(error);
        return snapshotOf(runtime, () => void runtime.ready.catch(() => runtime.fail(error)));
      }
    },
  };
}

/** What an embedded actor knows of its session. */
export interface SessionView {
  messages: Message[];
  pending: PendingRequest[];
  /** Where the session last stopped. Undefined while it runs, and before its first reply. */
  outcome: Outcome | undefined;
}

/** The conversation, pending requests and outcome behind a snapshot of `agent.machine` or `agent.task`. */
export function viewOf(snapshot: { children: Record<string, AnyActorRef | undefined> }): SessionView {
  const journal: JournalSnapshot | undefined = snapshot.children.journal?.getSnapshot();
  if (!journal) throw new AgentError('invalid_input', 'viewOf needs the snapshot of an active agent actor');

  const { state, failure } = journal[RUNTIME];
  return { messages: messagesOf(state), pending: pendingOf(state), outcome: failure ?? outcomeOf(state) };
}
