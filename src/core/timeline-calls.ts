import type { EventOf } from './events.ts';
import type { PendingRequest, WorkerPath } from './requests.ts';
import type { CallView, ViewEditor, WorkerView } from './timeline-view.ts';

/** A tool may report without end, so only this many characters are kept. */
const PROGRESS_LENGTH = 4000;

/** The root agent's call that a request or a worker belongs to. */
function rootCallOf({ path, toolCallId }: { path: WorkerPath; toolCallId: string }): string {
  return path[0]?.toolCallId ?? toolCallId;
}

/** What the requests of a call and of its workers make it wait for. */
function waitOf(pending: readonly PendingRequest[], callId: string): 'asking' | 'submitted' | undefined {
  const own = pending.filter((request) => rootCallOf(request) === callId);
  if (own.length === 0) return undefined;
  return own.every(({ kind }) => kind === 'external') ? 'submitted' : 'asking';
}

/** A call of which nothing has become yet. */
export function newCall(id: string, tool: string, input: unknown): CallView {
  return { id, tool, input, summary: '', state: 'open', progress: '', workers: [] };
}

/** Adds a call to the latest response. */
export function addCall(editor: ViewEditor, event: EventOf<'tool_call'>): void {
  const { toolCallId, summary } = event;
  const workers = event.workerSummaries.map((label, workerIdx): WorkerView => {
    return { path: [{ toolCallId, workerIdx }], summary: label, state: 'running', calls: 0, activity: '' };
  });
  const call = { ...newCall(toolCallId, event.tool, event.input), summary, workers };
  editor.changeStep(({ calls }) => ({ calls: [...calls, call] }));
}

/** Notes that a call runs, and what it says. */
export function markRunning(editor: ViewEditor, callId: string, said = ''): void {
  editor.changeCall(callId, ({ progress }) => ({
    state: waitOf(editor.view.pending, callId) ?? 'running',
    progress: (progress + said).slice(-PROGRESS_LENGTH),
  }));
}

/** Gives a call its result. Workers that had not ended were cut short. */
export function finishCall(editor: ViewEditor, event: EventOf<'tool_result'>): void {
  editor.changeCall(event.toolCallId, ({ workers }) => ({
    state: event.status,
    result: event.content,
    progress: '',
    workers: workers.map((each) => (each.state === 'running' ? { ...each, state: 'interrupted' } : each)),
  }));
}

/** Follows a worker, which is added when it is first heard of. */
export function followWorker(editor: ViewEditor, event: EventOf<'subagent_event' | 'worker_done'>): void {
  function advance(worker: WorkerView): WorkerView {
    if (event.type === 'worker_done') return { ...worker, state: event.success ? 'success' : 'error' };
    if (event.eventType === 'worker_tool_result')
      return { ...worker, summary: worker.summary || event.summary };
    const labelled = event.summary !== '' && worker.summary !== '' && event.summary !== worker.summary;
    return { ...worker, calls: worker.calls + 1, activity: labelled ? event.summary : event.content };
  }

  editor.changeCall(rootCallOf(event), ({ workers }) => {
    const known = workers.find(({ path }) => {
      const last = path.at(-1);
      return last?.toolCallId === event.toolCallId && last.workerIdx === event.workerIdx;
    });
    if (known) return { workers: workers.with(workers.indexOf(known), advance(known)) };

    const added = advance({ path: event.path, summary: '', state: 'running', calls: 0, activity: '' });
    return { workers: [...workers, added] };
  });
}

/** Replaces what is pending, and puts each open call in the state that follows from it. */
export function setPending(editor: ViewEditor, pending: readonly PendingRequest[]): void {
  editor.view.pending = pending;
  for (const { id } of editor.step?.calls ?? []) {
    editor.changeCall(id, () => ({ state: waitOf(pending, id) ?? 'open', progress: '' }));
  }
}

/** Adds a request. */
export function openRequest(
  editor: ViewEditor,
  event: EventOf<'approval_required' | 'input_required' | 'external_required'>,
): void {
  const { id, kind, description, command, headsUp, choices, rules, diff } = event;
  const { tool, toolCallId, input, idempotencyKey, path } = event;
  const asked = { id, kind, description, command, headsUp, choices, rules, ...(diff ? { diff } : {}) };
  const pending = [...editor.view.pending, { ...asked, tool, toolCallId, input, idempotencyKey, path }];

  editor.view.pending = pending;
  editor.changeCall(rootCallOf(event), (call) => ({
    state: waitOf(pending, call.id) ?? 'open',
    progress: '',
  }));
}

/** Removes a request. */
export function closeRequest(editor: ViewEditor, event: EventOf<'request_closed'>): void {
  const request = editor.view.pending.find(({ id }) => id === event.id);
  const pending = editor.view.pending.filter((each) => each !== request);

  editor.view.pending = pending;
  editor.changeCall(request ? rootCallOf(request) : event.toolCallId, ({ id, input }) => ({
    state: waitOf(pending, id) ?? 'open',
    input: id === event.toolCallId ? (event.input ?? input) : input,
  }));
}
