import { type Actor, createActor } from 'xstate';
import type { Command } from '../core/commands.ts';
import { AgentError, errorInfo } from '../core/errors.ts';
import type { AgentEvent } from '../core/events.ts';
import { newId } from '../core/ids.ts';
import type { SessionInfo } from '../core/store.ts';
import { NO_USAGE } from '../core/usage.ts';
import { admit } from '../journal/admit.ts';
import { safeKey } from '../journal/state.ts';
import { statusOf } from '../journal/views.ts';
import { type AgentMachine, sessionMachine } from './charts.ts';
import type { Closable, Engine } from './engine.ts';
import { history, track } from './follow.ts';
import type { Submission } from './intake.ts';
import { RUNTIME } from './journal-actor.ts';
import { outwaitLease } from './lease.ts';
import { Replica, storeError } from './replica.ts';
import type { RunTracker } from './run.ts';
import { restingOutcome, Runtime } from './runtime.ts';

/** Gets one session's commands carried out: by an actor here if the lease is free, else through the inbox. */
export class Driver {
  readonly engine: Engine;
  readonly replica: Replica;
  /** Only while there is work. A session at rest holds no actor. */
  #current: { actor: Actor<AgentMachine>; runtime: Runtime } | undefined;

  constructor(engine: Engine, sessionId: string) {
    this.engine = engine;
    this.replica = new Replica(engine.store, sessionId);
  }

  /** Carries out a command and reports to `tracker`. */
  submit(command: Command, key: string | undefined, tracker: RunTracker): void {
    if (this.engine.closed) return tracker.refuse(new AgentError('closed', 'The agent is closed'));

    const elsewhere = (): void => {
      this.#submitElsewhere(command, key, tracker).catch((error: unknown) => {
        const { code } = storeError(error);
        if (code !== 'store_failed') return tracker.refuse(error);
        tracker.finish({ status: 'failed', error: errorInfo(storeError(error)), usage: NO_USAGE });
      });
    };
    if (!this.engine.runsLocally) return elsewhere();

    this.#runHere({
      command,
      key,
      ticket: {
        accept: ({ after, messageId, durable }) => {
          tracker.begin(after, messageId);
          tracker.until(
            this.replica.listen((event) => tracker.take(event, this.replica.writer !== undefined)),
          );
          durable.then(() => tracker.acknowledge()).catch(() => {}); // A failed write finishes the run.
        },
        refuse: (error) => tracker.refuse(error),
        finish: (outcome) => tracker.finish(outcome),
        redirect: elsewhere,
      },
    });
  }

  /** Does whatever the session has left to do, if the lease is free. Rejects only if the store fails. */
  advance(): Promise<void> {
    if (this.engine.closed) return Promise.resolve();

    return new Promise((resolve, reject) => {
      const over = (): void => resolve();
      const finish = (): void => {
        const { failure } = runtime;
        if (failure?.status !== 'failed' || ['conflict', 'closed'].includes(failure.error.code)) resolve();
        else reject(new AgentError(failure.error.code, failure.error.message));
      };
      const ticket = { accept() {}, refuse: over, redirect: over, finish };
      const runtime = this.#runHere({ command: { type: 'resume' }, ticket });
    });
  }

  #runHere(submission: Submission): Runtime {
    const { actor, runtime } = (this.#current ??= this.#startActor());
    runtime.intake.add(submission);
    actor.send({ type: submission.command.type } as Command); // The command itself is kept from inspectors.
    return runtime;
  }

  #startActor(): { actor: Actor<AgentMachine>; runtime: Runtime } {
    const { engine, replica } = this;
    const runtime = new Runtime(engine, replica, { embedded: false });
    const input = { sessionId: replica.sessionId, [RUNTIME]: runtime };
    const actor = createActor(sessionMachine, {
      id: engine.profile.name,
      input,
      inspect: engine.inspect,
    }).start();

    const drop = (): void => {
      this.#current = undefined;
      actor.stop();
    };
    actor.subscribe({
      next: (snapshot) => {
        if (runtime.intake.waiting.length === 0 && snapshot.hasTag('resting')) drop();
      },
      error: (error) => {
        runtime.fail(error);
        drop();
      },
    });
    return { actor, runtime };
  }

  async #submitElsewhere(command: Command, givenKey: string | undefined, tracker: RunTracker): Promise<void> {
    const { engine, replica } = this;
    const key = givenKey ?? newId('cmd');
    const bare = command.type === 'resume' && !command.answers;
    // What was posted while a dead process had the lease is unfinished work too, though the journal shows none.
    const posted = bare && (await engine.store.inbox(replica.sessionId)).length > 0;
    const { settled, position } = await replica.view((state) => {
      const earlier = state.commands[safeKey(key)];
      if (!earlier && !posted) admit(state, command);
      return { settled: earlier, position: state.position };
    });

    if (bare && !settled) {
      // There is nothing to tell a running holder. If it is dead, its work is ours once its lease runs out.
      if (!posted && statusOf(replica.state) !== 'running')
        return tracker.finish(restingOutcome(replica.state));
      if (engine.runsLocally) {
        await outwaitLease(engine.store, replica.sessionId);
        return this.submit(command, givenKey, tracker);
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

    const closable: Closable = { close: async () => tracker.finish(restingOutcome({ ...replica.state })) };
    engine.active.add(closable);
    tracker.until(() => engine.active.delete(closable));
    tracker.until(track(replica, (info) => this.#polled(info, tracker)));
  }

  /** Feeds `tracker` the session's events past position `after`, from where the command with `key` is settled. */
  async #listenFor(key: string, after: number, tracker: RunTracker): Promise<void> {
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
    tracker.until(this.replica.listen((event) => (early ? early.push(event) : take(event))));
    const past = this.replica.state.position > after ? await history(this.replica, after) : [];
    for (const event of [...past, ...early]) take(event);
    early = undefined;
  }

  /** Ends a followed run whose session has come to rest, and takes over from a holder that has gone. */
  #polled(info: SessionInfo | undefined, tracker: RunTracker): void {
    const { state, writer } = this.replica;
    if (tracker.finished || writer) return;

    if (!info) tracker.refuse(new AgentError('not_found', `Session "${state.sessionId}" was deleted`));
    else if (tracker.taken && statusOf(state) !== 'running') tracker.finish(restingOutcome(state));
    else if (!info.lease && this.engine.runsLocally && !this.#current) {
      this.advance().catch((error: unknown) =>
        tracker.finish({ status: 'failed', error: errorInfo(error), usage: NO_USAGE }),
      );
    }
  }
}
