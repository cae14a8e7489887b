import type { AgentEvent } from '../../core/events.ts';
import type { Message } from '../../core/messages.ts';
import type { ModelRequest } from '../../core/model.ts';
import type { PermissionOptions } from '../../core/permission.ts';
import type { Answer, PendingRequest } from '../../core/requests.ts';
import type { SessionStatus } from '../../core/store.ts';
import type { Tool } from '../../core/tool.ts';
import type { JournalRecord } from '../../journal/records.ts';

/** One run of a tool's `execute`, with how far the journal and the user had got when it began. */
export interface Execution {
  name: string;
  tool: Tool;
  input: unknown;
  toolCallId: string;
  idempotencyKey: string;
  /** How many entries `Trace.journal` had. */
  records: number;
  /** How many entries `Trace.answers` had. */
  answers: number;
}

/** All that happened in a simulation, across every process. */
export interface Trace {
  permissions: PermissionOptions;
  /** Whether middleware has a say in what runs unasked. */
  permissionHook: boolean;
  requests: ModelRequest[];
  executions: Execution[];
  /** What the user sent, whether or not it was accepted. */
  answers: { request: PendingRequest; answer: Answer }[];
  /** The messages that were acknowledged as durable. */
  acknowledged: string[];
  /** Every record that reached a store, in order. */
  journal: JournalRecord[];
  /** How many store writes there were. */
  writes: number;
  /** The durable events, as replayed at the end. */
  history: AgentEvent[];
  /** The events that runs showed, each with the store's position at that moment. */
  shown: { event: AgentEvent; stored: number }[];
  messages: Message[];
  /** `running` if the session was stuck. */
  status: SessionStatus;
}

/** The start of the provider id of every scripted call whose arguments are not JSON. */
export const GARBLED = 'garbled';
