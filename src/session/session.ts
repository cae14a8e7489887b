import type { Command, MessageInput } from '../core/commands.ts';
import { AgentError } from '../core/errors.ts';
import type { AgentEvent } from '../core/events.ts';
import { newId } from '../core/ids.ts';
import { viaJson } from '../core/json.ts';
import type { Message } from '../core/messages.ts';
import type { Outcome } from '../core/outcome.ts';
import type { PermissionMode } from '../core/permission.ts';
import type { Answers, PendingRequest } from '../core/requests.ts';
import { forkState } from '../journal/fork.ts';
import type { SessionExport, Snapshot } from '../journal/snapshot.ts';
import { FORMAT_VERSION, type State } from '../journal/state.ts';
import { messagesOf, pendingOf, statusOf } from '../journal/views.ts';
import { checkpointOf, implant, withLease } from './adopt.ts';
import type { Run, Session, SessionSummary } from './api.ts';
import { chatAnswer, checkName, parseCommand } from './commands.ts';
import type { Driver } from './driver.ts';
import { follow, history } from './follow.ts';
import { optionsOf } from './method-options.ts';
import { readJournal } from './replica.ts';
import { RunTracker } from './run.ts';

type Shown = Pick<PendingRequest, 'id' | 'kind' | 'tool'>;

function mustExist(state: State): State {
  if (state.position === 0) throw new AgentError('not_found', `There is no session "${state.sessionId}"`);
  return state;
}

/** The `Session` that users hold. It remembers only which requests it has shown. */
export class SessionHandle implements Session {
  readonly id: string;
  readonly #driver: Driver;
  readonly #open: (id: string, shown?: readonly Shown[]) => Session;
  #shown: readonly Shown[];

  constructor(driver: Driver, open: (id: string) => Session, shown: readonly Shown[] = []) {
    this.id = driver.replica.sessionId;
    this.#driver = driver;
    this.#open = open;
    this.#shown = shown;
  }

  send(message: MessageInput): Run {
    return this.submit({ type: 'send', message });
  }

  resume(answers?: Answers): Run {
    return this.submit({ type: 'resume', answers });
  }

  answer(text: string): Run {
    return this.#start(() => {
      const request = this.#shown.find(({ kind }) => kind !== 'external') ?? this.#shown[0];
      if (!request)
        throw new AgentError('unknown_request', 'This handle has shown no request. Call pending() first.');
      return { type: 'resume', answers: { [request.id]: chatAnswer(request, text) } };
    });
  }

  submit(command: Command, options?: { key?: string }): Run {
    return this.#start(() => command, options);
  }

  steer(text: string): Promise<void> {
    return this.#tell({ type: 'steer', text }).accepted;
  }

  observe(message: MessageInput): Promise<void> {
    return this.#tell({ type: 'observe', message }).accepted;
  }

  setMode(mode: PermissionMode): Promise<void> {
    return this.#tell({ type: 'setMode', mode }).accepted;
  }

  async interrupt(): Promise<void> {
    const run = this.#tell({ type: 'interrupt' });
    await run.accepted;
    await run.result;
  }

  async compact(): Promise<void> {
    const run = this.submit({ type: 'compact' });
    await run.accepted;
    for await (const event of run) {
      if (event.type !== 'compaction') continue;
      if (event.error)
        throw new AgentError('model_rejected', `The conversation was not compacted: ${event.error}`);
      return;
    }
  }

  async pending(): Promise<PendingRequest[]> {
    return (await this.summary()).pending;
  }

  messages(): Promise<Message[]> {
    return this.#driver.replica.view(messagesOf);
  }

  async summary(): Promise<SessionSummary> {
    const summary = await this.#driver.replica.view((state) => ({
      id: this.id,
      status: statusOf(state),
      position: state.position,
      mode: state.mode ?? this.#driver.engine.mode,
      grants: [...state.grants],
      usage: { ...state.usage },
      pending: pendingOf(state),
    }));
    this.#show(summary.pending);
    return summary;
  }

  async history(options: { after?: number } = {}): Promise<AgentEvent[]> {
    return history(this.#driver.replica, optionsOf('history', options).after ?? 0);
  }

  events(options: { after?: number; signal?: AbortSignal } = {}): AsyncIterable<AgentEvent> {
    return { [Symbol.asyncIterator]: () => follow(this.#driver, optionsOf('events', options)) };
  }

  snapshot(): Promise<Snapshot> {
    return this.#driver.replica.view(viaJson);
  }

  async export(): Promise<SessionExport> {
    const { replica } = this.#driver;
    await replica.view(mustExist);
    // The inbox first: an item that is settled in between is then in both, and its key counts once.
    const inbox = await replica.store.inbox(this.id);
    const records = [...(await readJournal(replica.store, this.id))];
    return viaJson({ version: FORMAT_VERSION, sessionId: this.id, records, inbox });
  }

  async fork(options: { at?: string; id?: string } = {}): Promise<Session> {
    const { at, id = newId('ses') } = optionsOf('fork', options);
    const { replica } = this.#driver;
    const fork = await replica.view((state) => forkState(mustExist(state), checkName(id, 'session id'), at));
    fork.at = Date.now();
    await implant(replica.store, fork, [checkpointOf(fork)]);
    return this.#open(id);
  }

  delete(): Promise<void> {
    const { store } = this.#driver.replica;
    return withLease(store, this.id, () => store.delete(this.id));
  }

  /** A command whose events nobody can read, so that it shows no request and keeps no event. */
  #tell(command: Command): Run {
    const tracker = new RunTracker(this.id);
    void tracker.run[Symbol.asyncIterator]().return?.();
    return this.#start(() => command, undefined, tracker);
  }

  #start(
    make: () => Command,
    options?: { key?: string },
    tracker = new RunTracker(this.id, this.#observe),
  ): Run {
    try {
      const command = parseCommand(make());
      const key = options && optionsOf('submit', options).key;
      if (key !== undefined) checkName(key, 'command key');
      this.#driver.submit(command, key, tracker);
      if (command.type === 'resume')
        this.#shown = this.#shown.filter(({ id }) => !(id in (command.answers ?? {})));
    } catch (error) {
      tracker.refuse(error);
    }
    return tracker.run;
  }

  #show(pending: readonly Shown[]): void {
    this.#shown = pending.map(({ id, kind, tool }) => ({ id, kind, tool }));
  }

  readonly #observe = (news: AgentEvent | Outcome): void => {
    if (!('type' in news)) return this.#show('pending' in news ? news.pending : []);
    if (news.type === 'request_closed') this.#shown = this.#shown.filter(({ id }) => id !== news.id);
    if ('kind' in news && !this.#shown.some(({ id }) => id === news.id)) this.#show([...this.#shown, news]);
  };
}
