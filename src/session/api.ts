import type { Command, MessageInput } from '../core/commands.ts';
import type { AgentEvent } from '../core/events.ts';
import type { Message } from '../core/messages.ts';
import type { Outcome } from '../core/outcome.ts';
import type { PermissionMode } from '../core/permission.ts';
import type { Answers, PendingRequest } from '../core/requests.ts';
import type { SessionStatus } from '../core/store.ts';
import type { Usage } from '../core/usage.ts';
import type { SessionExport, Snapshot } from '../journal/snapshot.ts';

/** A stretch of work up to the next pause or end. It proceeds without a reader, and can be read once. */
export interface Run<Output = unknown> extends AsyncIterable<AgentEvent> {
  /** Resolves for every outcome. Rejects, as iterating does, only if the call was refused. */
  readonly result: Promise<Outcome<Output>>;
  /** Resolves once the command is durable. Rejects if it was refused or could not be stored. */
  readonly accepted: Promise<void>;
}

/** A session at a glance. */
export interface SessionSummary {
  id: string;
  status: SessionStatus;
  /** Of the last journal record; 0 for a session that does not exist yet. */
  position: number;
  mode: PermissionMode;
  /** Allow rules that were remembered. */
  grants: string[];
  /** Of the whole session. */
  usage: Usage;
  pending: PendingRequest[];
}

/** A handle on one conversation. Any number of handles, in any process, may share it. */
export interface Session<Output = unknown> {
  readonly id: string;

  /**
   * Starts a reply, or queues one while another runs. It never approves. While parked it answers a lone
   * question, or else denies open approvals and reaches the model at its next step.
   */
  send(message: MessageInput): Run<Output>;
  /** Answers any of the pending requests. Without answers: continues after a crash, or reports the state. */
  resume(answers?: Answers): Run<Output>;
  /** Answers the oldest request that this handle has shown: yes or no, or free text for a question. */
  answer(text: string): Run<Output>;
  /** Any command. Submitting a `key` again does nothing more, and reports the run of the first time. */
  submit(command: Command, options?: { key?: string }): Run<Output>;

  /** Reaches the model at its next step, or starts a reply if none is open. Resolves once it is durable. */
  steer(text: string): Promise<void>;
  /** Ends the reply and keeps the conversation. Resolves when it has ended. */
  interrupt(): Promise<void>;
  /** Adds to the conversation without asking for a reply. */
  observe(message: MessageInput): Promise<void>;
  /** Summarises the conversation so far: now, or before the next step of an open reply. */
  compact(): Promise<void>;
  setMode(mode: PermissionMode): Promise<void>;

  pending(): Promise<PendingRequest[]>;
  /** The whole conversation, compacted parts included. */
  messages(): Promise<Message[]>;
  summary(): Promise<SessionSummary>;
  /** The durable events past journal position `after` (0 by default). */
  history(options?: { after?: number }): Promise<AgentEvent[]>;
  /**
   * The durable events past position `after` (by default, from now), then everything as it happens, wherever
   * the session runs, until `signal` aborts, the loop is left or the agent closes. It throws `not_found` if
   * the session is deleted. A reader that falls far behind loses live
   * events, never durable ones.
   */
  events(options?: { after?: number; signal?: AbortSignal }): AsyncIterable<AgentEvent>;

  /** The state as plain JSON. Without a shared durable store, each restored copy is independent. */
  snapshot(): Promise<Snapshot>;
  /** The whole journal as plain JSON, for `agent.import`. */
  export(): Promise<SessionExport>;
  /** A new session with the conversation up to and including message `at` (by default, all of it). */
  fork(options?: { at?: string; id?: string }): Promise<Session<Output>>;
  /** Removes the session from the store. Refused while it runs. */
  delete(): Promise<void>;
}
