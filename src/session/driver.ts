import { type Actor, createActor } from 'xstate';
import type { Command } from '../core/commands.ts';
import { AgentError } from '../core/errors.ts';
import { type AgentMachine, sessionMachine } from './charts.ts';
import { Courier } from './courier.ts';
import { closedError, type Engine } from './engine.ts';
import type { Submission } from './intake.ts';
import { RUNTIME } from './journal-actor.ts';
import { Replica } from './replica.ts';
import type { RunTracker } from './run.ts';
import { Runtime } from './runtime.ts';

/** Gets one session's commands carried out: by an actor here if the lease is free, else through the inbox. */
export class Driver {
  readonly engine: Engine;
  readonly replica: Replica;
  readonly #courier = new Courier(this);
  /** Only while there is work. A session at rest holds no actor. */
  #current: { actor: Actor<AgentMachine>; runtime: Runtime } | undefined;

  constructor(engine: Engine, sessionId: string) {
    this.engine = engine;
    this.replica = new Replica(engine.store, sessionId);
  }

  /** Whether an actor is at work on the session here. */
  get running(): boolean {
    return this.#current !== undefined;
  }

  /** Carries out a command and reports to `tracker`. */
  submit(command: Command, key: string | undefined, tracker: RunTracker): void {
    if (this.engine.closed) return tracker.refuse(closedError());

    const elsewhere = (): void => this.#courier.send(command, key, tracker);
    // A command must not overtake one that is on its way to the inbox.
    if (!this.engine.runsLocally || this.#courier.busy) return elsewhere();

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
}
