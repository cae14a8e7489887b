export { agentChart } from '../machines/agent.ts';
export type { AgentContext, AgentInput } from '../machines/agent-setup.ts';
export { modelCallChart } from '../machines/model-call.ts';
export type { Progress } from '../machines/progress.ts';
export { toolCallChart } from '../machines/tool-call.ts';

export { type Command, commandSchema, type MessageInput } from './core/commands.ts';
export type { AgentDefinition, Delegation, Subtask } from './core/definition.ts';
export { AgentError, type ErrorCode, type ErrorInfo, ModelError } from './core/errors.ts';
export { type AgentEvent, agentEventSchema, type EventOf, positionOf } from './core/events.ts';
export {
  type AssistantMessage,
  type ContentBlock,
  type ImageBlock,
  type Message,
  messageSchema,
  type ReasoningBlock,
  type ResultStatus,
  type TextBlock,
  textOf,
  type ToolCallBlock,
  type ToolMessage,
  type UserMessage,
} from './core/messages.ts';
export type * from './core/middleware.ts';
export type * from './core/model.ts';
export { type DoneReason, type Ending, type Outcome, outcomeSchema } from './core/outcome.ts';
export type { CallPreview, Decision, PermissionMode, PermissionOptions, Subject } from './core/permission.ts';
export {
  type Answer,
  type Answers,
  type PendingRequest,
  pendingRequestSchema,
  type WorkerPath,
} from './core/requests.ts';
export type { JsonSchema, Schema } from './core/schema.ts';
export type {
  Append,
  InboxItem,
  Lease,
  ListQuery,
  SessionInfo,
  SessionStatus,
  Store,
  StoredRecord,
  StoreSignal,
} from './core/store.ts';
export { reduceEvents } from './core/timeline.ts';
export {
  type AssistantMessageView,
  type CallView,
  type DraftView,
  emptyView,
  type EventView,
  type MessageView,
  type NoticeView,
  type UserMessageView,
  type WorkerView,
} from './core/timeline-view.ts';
export { toolResult } from './core/tool-result.ts';
export {
  type Scope,
  tool,
  type Tool,
  type ToolContext,
  type ToolResult,
  type Tools,
  type Toolset,
  type ToolsetContents,
  type ToolState,
} from './core/tool.ts';
export type { Usage } from './core/usage.ts';

export { memoryStore } from './journal/memory-store.ts';
export type { SessionExport, Snapshot } from './journal/snapshot.ts';

export { type Agent, createAgent } from './session/agent.ts';
export type { Run, Session, SessionSummary } from './session/api.ts';
export type { AgentMachine, TaskMachine } from './session/charts.ts';
export { type SessionView, viewOf } from './session/journal-actor.ts';
export type { AgentOptions, Budget, Offloader, Prices } from './session/options.ts';
