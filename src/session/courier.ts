import { type Command, isBareResume } from '../core/commands.ts';
import { AgentError, errorInfo } from '../core/errors.ts';
import type { AgentEvent } from '../core/events.ts';
import { newId } from '../core/ids.ts';
import type { SessionInfo } from '../core/store.ts';
import { NO_USAGE } from '../core/usage.ts';
import { admit } from '../journal/admit.ts';
import type { JournalRecord } from '../journal/records.ts';
import { safeKey, type State } from '../journal/state.ts';
import { closedOutcome, restingOutcome, statusOf } from '../journal/views.ts';
import type { Driver } from './driver.ts';
import { replay, track } from './follow.ts';
import { outwaitLease, runningElsewhere } from './lease.ts';
import { deletedError, readJournal, storeError } from './replica.ts';
import type { RunTracker } from './run.ts';

function report(tracker: RunTracker, cause: unknown): void {
  const error = storeError(cause);
  if (error.code === 'store_failed')
    tracker.finish({ status: 'failed', error: errorInfo(error), usage: NO_USAGE });
  else tracker.refuse(error);
}

/** A checkpoint stands for records that are gone, among them the one that settled the command. */
function takeFromCheckpoint(tracker: RunTracker, key: string, state: State): void {
  const settled = state.commands[safeKey(key)];
  if (settled?.refusal) tracker.refuse(new AgentError(settled.refusal.code, settled.refusal.message));
  else if (settled) tracker.begin(state.position, undefined);
}

/** Takes commands to whoever holds a session's lease, through the inbox and in order, and follows their runs. */
export class Courier {
  readonly #driver: Driver;
  #posts: Promise<void> = Promise.resolve();
  #unposted = 0;

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  /** Whether a command has yet to reach the inbox. */
  get busy(): boolean {
    return this.#unposted > 0;
  }

  /** Posts a command, unless its key was settled before, and reports its run to `tracker`. */
  send(command: Command, key: string | undefined, tracker: RunTracker): void {
    const { engine, replica } = this.#driver;
    // What is being posted gets there first, so that the caller is told truly whether it was accepted.
    const end = (): void => void this.#posts.then(() => tracker.finish(closedOutcome(replica.state)));
    engine.followers.add(end);
    tracker.until(() => engine.followers.delete(end));
    if (engine.closed) return end();

    this.#unposted++;
    this.#posts = this.#posts
      .then(() => this.#post(command, key, tracker))
      .catch((error: unknown) => report(tracker, error))
      .finally(() => this.#unposted--);
  }

  async #post(command: Command, givenKey: string | undefined, tracker: RunTracker): Promise<void> {
    const { engine, replica } = this.#driver;
    const key = givenKey ?? newId('cmd');
    const bare = isBareResume(command);
    // What was posted while a dead process had the lease is unfinished work too, though the journal shows none.
    const posted = bare && (await engine.store.inbox(replica.sessionId)).length > 0;
    const { settled, position } = await replica.view((state) => {
      const earlier = state.commands[safeKey(key)];
      if (!earlier && !posted) admit(state, command);
      return { settled: earlier, position: state.position };
    });

    if (bare && !settled) {
      if (!posted && statusOf(replica.state) !== 'running')
        return tracker.finish(restingOutcome(replica.state));
      if (engine.runsLocally) {
        this.#recover(command, givenKey, tracker).catch((error: unknown) => report(tracker, error));
        return;
      }
    }

    await this.#listenFor(key, settled ? settled.position - 1 : position, tracker);
    if (!settled) {
      // Watching begins before the post, or the first tokens of a quick worker would be missed.
      const untrack = track(replica);
      tracker.until(untrack);
      await engine.store.post(replica.sessionId, { key, command });
      queueMicrotask(untrack); // Once the tracking below has taken over.
    }
    if (command.type !== 'resume') tracker.acknowledge();
    tracker.until(track(replica, (info) => this.#polled(info, tracker)));
  }

  /** There is nothing to tell a running holder. If it is dead, its work is ours once its lease runs out. */
  async #recover(command: Command, key: string | undefined, tracker: RunTracker): Promise<void> {
    const { engine, replica } = this.#driver;
    const waiting = new AbortController();
    tracker.until(() => waiting.abort());
    if (!(await outwaitLease(engine.store, replica.sessionId, waiting.signal)))
      throw runningElsewhere(replica);
    await this.#posts;
    this.#driver.submit(command, key, tracker);
  }

  /** Feeds `tracker` the session's events past position `after`, from where the command with `key` is settled. */
  async #listenFor(key: string, after: number, tracker: RunTracker): Promise<void> {
    const { replica } = this.#driver;
    let seq = -1;
    const take = (event: AgentEvent): void => {
      if (event.seq <= seq) return;
      seq = event.seq;
      if (event.type === 'refused' && event.key === key)
        return tracker.refuse(new AgentError(event.code, event.content));
      if (event.type !== 'accepted' || event.key !== key) return tracker.take(event);
      tracker.begin(after, event.messageId);
      tracker.acknowledge();
    };

    let early: AgentEvent[] | undefined = [];
    const listener = (event: AgentEvent): unknown => (early ? early.push(event) : take(event));
    tracker.until(replica.listen(listener, () => tracker.refuse(deletedError(replica))));

    const { store, sessionId, state: known } = replica;
    const past: readonly JournalRecord[] = known.position > after ? await readJournal(store, sessionId) : [];
    for (const { record, events, state } of replay(sessionId, past, after)) {
      events.forEach(take);
      if (record.type === 'checkpoint' && !tracker.taken) takeFromCheckpoint(tracker, key, state);
      // A command that led to no reply must not be given the outcome of a later one.
      const rested =
        (record.type === 'rested' || record.type === 'checkpoint') && statusOf(state) !== 'running';
      if (tracker.taken && rested) tracker.finish(restingOutcome(state));
      if (tracker.finished) return;
    }
    early.forEach(take);
    early = undefined;
  }

  /** Ends a followed run whose session has come to rest, and takes over from a holder that has gone. */
  #polled(info: SessionInfo | undefined, tracker: RunTracker): void {
    const { engine, replica, running } = this.#driver;
    if (tracker.finished || replica.writer) return;

    if (!info) tracker.refuse(deletedError(replica));
    else if (tracker.taken && statusOf(replica.state) !== 'running')
      tracker.finish(restingOutcome(replica.state));
    else if (!info.lease && engine.runsLocally && !running) {
      this.#driver
        .advance()
        .catch((error: unknown) =>
          tracker.finish({ status: 'failed', error: errorInfo(error), usage: NO_USAGE }),
        );
    }
  }
}
