import type { ErrorInfo } from './errors.ts';
import type { ResultStatus } from './messages.ts';
import type { DoneReason, Outcome } from './outcome.ts';
import type { PendingRequest, WorkerPath } from './requests.ts';
import type { SessionStatus } from './store.ts';
import { NO_USAGE, type Usage } from './usage.ts';

/** One worker of a delegating call, at any depth. */
export interface WorkerView {
  path: WorkerPath;
  summary: string;
  state: 'running' | 'success' | 'error' | 'interrupted';
  /** How many tools it has called, and the label of the latest. */
  calls: number;
  activity: string;
}

/** One tool call. */
export interface CallView {
  id: string;
  tool: string;
  /** As edited, if the person who approved it did so. */
  input: unknown;
  summary: string;
  /** `open` has no result and waits for nobody. Only a live stream can tell when that means `running`. */
  state: 'open' | 'running' | 'asking' | 'submitted' | ResultStatus;
  /** Live. The end of what the running tool has reported, until it asks or finishes. */
  progress: string;
  result?: string;
  workers: readonly WorkerView[];
}

interface Entry {
  /** For a user or assistant message, the id that `session.fork({ at })` takes. */
  id: string;
  /** Of the event that added it. */
  seq: number;
  at: number;
}

/** A message from the person that has reached the conversation. */
export interface UserMessageView extends Entry {
  role: 'user';
  text: string;
}

/** One whole response of the model. A restored one has no duration or usage. */
export interface AssistantMessageView extends Entry {
  role: 'assistant';
  text: string;
  reasoning: string;
  calls: readonly CallView[];
  model: string;
  durationMs?: number;
  usage?: Usage;
}

/** Something that the engine has to say. `response` is an answer that middleware gave in the model's place. */
export interface NoticeView extends Entry {
  role: 'notice';
  kind: 'error' | 'interrupted' | 'compaction' | 'response' | Exclude<DoneReason, 'completed'>;
  text: string;
}

/** One entry of the conversation that a UI shows. */
export type MessageView = UserMessageView | AssistantMessageView | NoticeView;

/** The response that is streaming. */
export interface DraftView {
  text: string;
  reasoning: string;
  calls: readonly { id: string; tool: string; arguments: string; note: string }[];
  /** An estimate, once there is one. */
  outputTokens?: number;
}

/** What a UI shows of a session. Whatever an event leaves unchanged keeps its identity. */
export interface EventView {
  messages: readonly MessageView[];
  /** Kept apart from `messages`, so that a token costs the same however long the conversation is. */
  draft?: DraftView | undefined;
  /** Accepted, and not yet seen by the model. */
  queued: readonly { id: string; text: string; steering: boolean }[];
  pending: readonly PendingRequest[];
  status: SessionStatus;
  /** The agent chart's state: as announced live, or else as the durable events imply. */
  state: string;
  /** The sum of what was reported, workers included and estimates left out. */
  usage: Usage;
  /** Where the session last stopped. Undefined while it runs. */
  outcome?: Outcome | undefined;
  /** Set from a failed model call until the next one says something. */
  retry?: { reason: string; attempt: number; delayMs: number; fallback: boolean } | undefined;
  /** The latest refusal or failure, until the session moves on. */
  error?: ErrorInfo | undefined;
  /** Of the last durable event. Any event up to it is ignored, so overlapping streams do no harm. */
  seq: number;
}

/** The view of a session before its first event. */
export const emptyView: EventView = Object.freeze({
  messages: [],
  queued: [],
  pending: [],
  status: 'idle',
  state: 'idle',
  usage: NO_USAGE,
  seq: -1,
});

/** The next view while it is being made. It copies the messages once at most, however many events it takes. */
export class ViewEditor {
  readonly view: EventView;
  #messages: MessageView[] | undefined;

  constructor(view: EventView) {
    this.view = { ...view };
  }

  /** The messages, to change in place. */
  get messages(): MessageView[] {
    this.#messages ??= this.view.messages.slice();
    this.view.messages = this.#messages;
    return this.#messages;
  }

  /** The latest response. Only it can have calls without a result. */
  get step(): AssistantMessageView | undefined {
    return this.view.messages.findLast((message) => message.role === 'assistant');
  }

  /** Changes the latest response. */
  changeStep(change: (step: AssistantMessageView) => Partial<AssistantMessageView>): void {
    const { step } = this;
    if (step) this.messages[this.view.messages.lastIndexOf(step)] = { ...step, ...change(step) };
  }

  /** Changes a call of the latest response, unless it has its result. */
  changeCall(id: string, change: (call: CallView) => Partial<CallView>): void {
    const call = this.step?.calls.find((each) => each.id === id);
    if (!call || call.result !== undefined) return;

    const changed = { ...call, ...change(call) };
    this.changeStep(({ calls }) => ({ calls: calls.with(calls.indexOf(call), changed) }));
  }
}
