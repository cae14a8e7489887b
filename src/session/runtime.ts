import type { AgentChartEvent } from '../../machines/agent-setup.ts';
import type { Phase } from '../../machines/progress.ts';
import { deferred, type Deferred } from '../core/awaitable.ts';
import { type Command, isBareResume } from '../core/commands.ts';
import { AgentError, errorInfo } from '../core/errors.ts';
import type { Outcome } from '../core/outcome.ts';
import type { Answer } from '../core/requests.ts';
import { NO_USAGE } from '../core/usage.ts';
import type { RecordBody } from '../journal/records.ts';
import { ROOT, type State } from '../journal/state.ts';
import { callOf, restingOutcome, threadOf } from '../journal/views.ts';
import { type Closable, closedError, type Engine } from './engine.ts';
import { Intake, type IntakeHost } from './intake.ts';
import { outwaitLease, runningElsewhere } from './lease.ts';
import { workerProfile } from './profile.ts';
import { type Replica, storeError } from './replica.ts';
import { ThreadRun } from './thread-run.ts';
import { vet } from './vetting.ts';
import { Writer } from './writer.ts';

/** All that one root actor and its descendants share and that is not plain data. The journal actor holds it. */
export class Runtime implements IntakeHost, Closable {
  readonly engine: Engine;
  readonly replica: Replica;
  readonly intake: Intake = new Intake(this);
  /** Whether users drive the actor themselves. A `Session` follows another process; an actor waits for it. */
  readonly embedded: boolean;
  readonly phases = new Map<string, Phase>();
  /** Running tools that wait for an answer, by call id. */
  readonly listening = new Map<string, (answer: Answer | undefined) => void>();
  /** Sends to the root actor. */
  notify: (event: AgentChartEvent) => void = () => {};
  /** Must resolve before the store is touched: the check of a restored snapshot. */
  ready: Promise<void> = Promise.resolve();
  writer: Writer | undefined;
  /** Counts answers and changes of mode. A check that one overtook is made again. */
  wakes = 0;
  draining = false;
  failure: Outcome | undefined;
  /** The id of the first message that an embedded actor was given. */
  ownMessage: string | undefined;
  /** What the agent's `context` function built. */
  context: unknown;

  readonly #threads = new Map<string, ThreadRun>();
  #rested: Deferred<void> | undefined;

  constructor(engine: Engine, replica: Replica, { embedded }: { embedded: boolean }) {
    this.engine = engine;
    this.replica = replica;
    this.embedded = embedded;
    this.#reset();
  }

  get state(): State {
    return this.replica.state;
  }

  get screened(): boolean {
    return this.engine.profile.screened;
  }

  /** A thread that has been loaded. The root always is. */
  find(key: string): ThreadRun | undefined {
    return this.#threads.get(key);
  }

  /** A thread, with the profile that its parent's tool gives it. */
  async load(key: string): Promise<ThreadRun> {
    const { parent } = threadOf(this.state, key);
    const known = this.#threads.get(key);
    if (known || !parent) return known as ThreadRun; // Only the root has no parent.

    const above = await this.load(parent.thread);
    const { tool } = callOf(above.thread, parent.callId);
    const delegate = (await above.catalog()).tools.get(tool)?.delegate;
    if (!delegate)
      throw new AgentError('invalid_answer', `The tool "${tool}" that started this worker is gone`);

    const run =
      this.#threads.get(key) ??
      new ThreadRun(this, key, workerProfile(above.profile, delegate.agent), delegate);
    this.#threads.set(key, run);
    return run;
  }

  /** Forgets a worker whose call has finished. */
  unload(key: string): void {
    this.#threads.delete(key);
    this.phases.delete(key);
  }

  /** Takes the lease and admits the waiting commands, or sends them on if another process has it. */
  async open(signal: AbortSignal): Promise<void> {
    const { engine, replica, intake } = this;
    this.failure = undefined;
    this.#rested ??= deferred();
    this.#reset();
    engine.active.add(this);

    await this.ready;
    if (engine.closed) throw closedError();
    this.context = await engine.context(replica.sessionId);

    for (;;) {
      const leased = await replica.inTurn(() => this.#acquire(signal));
      // Outside the turn, so that a hook which screens a command may read the session.
      if (leased) return leased.admitted;
      if (!this.embedded) return intake.takeWaiting().forEach((ticket) => ticket.redirect());

      const free = await outwaitLease(engine.store, replica.sessionId, signal);
      if (engine.closed) throw closedError();
      if (!free && intake.waiting.every(({ command }) => isBareResume(command)))
        throw runningElsewhere(replica);
    }
  }

  /** Commits and gives up the lease, then tells the senders of commands. */
  async release(): Promise<void> {
    this.intake.close();
    if (this.writer?.open) await this.writer.release();
    if (this.failure) return;

    this.intake.finish(() => restingOutcome(this.state));
    if (this.draining) this.#refuseWaiting();
    this.#comeToRest();
  }

  /** Stops everything without writing. What is durable stays, and `resume` goes on from there. */
  fail(cause: unknown): void {
    if (this.failure) return;
    const error = errorInfo(cause);
    const failure: Outcome = {
      status: 'failed',
      error,
      usage: threadOf(this.state).reply?.usage ?? NO_USAGE,
    };
    this.failure = failure;

    this.intake.close();
    if (this.replica.writer === this.writer) this.writer?.abandon(new AgentError(error.code, error.message));
    for (const run of this.#threads.values()) void run.hooks?.leave(failure, { last: true });
    for (const ticket of this.intake.takeWaiting()) ticket.finish(failure);
    this.intake.finish(() => failure);
    this.#comeToRest();
    this.notify({ type: 'broken' });
  }

  /** With `drain`, running tools and model calls finish first. */
  async close(drain: boolean): Promise<void> {
    if (drain) {
      this.draining = true;
      for (const decline of this.listening.values()) decline(undefined);
      this.notify({ type: 'woken' });
      await this.#rested?.promise;
    } else {
      await this.writer?.commit().catch(() => {});
      if (this.#rested) this.fail(new AgentError('closed', 'The agent closed before the reply ended'));
    }
    await this.replica.inTurn(async () => {});
  }

  vet(command: Command): Promise<Command> | undefined {
    return vet(this, command);
  }

  interrupting(): void {
    for (const run of this.#threads.values()) run.hooks?.hurry();
  }

  admitted(records: readonly RecordBody[]): void {
    const news = records.filter((record) => record.type === 'call_answered' || record.type === 'mode_set');
    for (const record of news)
      if (record.type === 'call_answered') this.listening.get(record.callId)?.(record.answer);

    // One answer can settle others, through a remembered rule, so all that waits is checked again.
    if (news.length > 0) {
      this.wakes++;
      for (const [id, phase] of this.phases) if (phase === 'waiting') this.phases.delete(id);
    }
    this.notify({ type: 'woken' });
  }

  async #acquire(signal: AbortSignal): Promise<{ admitted: Promise<void> } | undefined> {
    const { store, leaseMs } = this.engine;
    const { replica, intake } = this;
    const lease = await store.acquire(replica.sessionId, leaseMs).catch((error: unknown) => {
      throw storeError(error);
    });
    if (!lease) return undefined;

    try {
      if (lease.position > 0 || replica.state.position > 0) await replica.catchUp();
      signal.throwIfAborted();
    } catch (error) {
      await store.release(replica.sessionId, lease.epoch).catch(() => {});
      throw error;
    }

    replica.stale = false;
    const writer: Writer = new Writer(replica, lease, leaseMs, {
      inbox: (items) => intake.addPosted(items),
      failed: (error) => this.writer === writer && this.fail(error),
    });
    this.writer = writer;
    return { admitted: intake.open(writer, lease.inbox) };
  }

  #refuseWaiting(): void {
    for (const ticket of this.intake.takeWaiting()) ticket.refuse(closedError());
  }

  #comeToRest(): void {
    this.engine.active.delete(this);
    this.#rested?.resolve();
    this.#rested = undefined;
  }

  #reset(): void {
    this.phases.clear();
    this.#threads.clear();
    this.#threads.set(ROOT, new ThreadRun(this, ROOT, this.engine.profile));
  }
}
