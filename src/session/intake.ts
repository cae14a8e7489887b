import type { Command } from '../core/commands.ts';
import { AgentError, errorInfo } from '../core/errors.ts';
import type { Outcome } from '../core/outcome.ts';
import type { InboxItem } from '../core/store.ts';
import { type Admission, admit } from '../journal/admit.ts';
import type { RecordBody } from '../journal/records.ts';
import { safeKey, type State } from '../journal/state.ts';
import { statusOf } from '../journal/views.ts';
import type { Writer } from './writer.ts';

/** How the sender of a command learns what became of it. */
export interface Ticket {
  /** Its records come after journal position `after`, and are in the store once `durable` resolves. */
  accept(acceptance: { after: number; messageId: string | undefined; durable: Promise<void> }): void;
  refuse(error: unknown): void;
  /** Another process has the lease, or has taken a command with this key before. */
  redirect(): void;
  /** The session has come to rest, or has failed. */
  finish(outcome: Outcome): void;
}

/** A command on its way into the journal. One without a ticket came from the inbox. */
export interface Submission {
  command: Command;
  key?: string | undefined;
  ticket?: Ticket;
}

/** What the intake needs from the session that it feeds. */
export interface IntakeHost {
  readonly state: State;
  readonly screened: boolean;
  /** The command as middleware has left it. A rejection refuses it. */
  vet(command: Command): Promise<Command> | undefined;
  /** An interrupt has arrived, and may have to wait for the lease. */
  interrupting(): void;
  admitted(records: readonly RecordBody[]): void;
}

/** Turns commands into records, one at a time and in order, whenever the lease is held. */
export class Intake {
  waiting: Submission[] = [];
  /** Whether a command was accepted under the current lease. */
  engaged = false;

  readonly #host: IntakeHost;
  #writer: Writer | undefined;
  #accepted: Ticket[] = [];
  /** Refusals under a lease that was taken for nothing. A caller who exits on one must leave no lease behind. */
  #refusals: (() => void)[] = [];
  #draining: Promise<void> = Promise.resolve();

  constructor(host: IntakeHost) {
    this.#host = host;
  }

  add(submission: Submission): void {
    this.waiting.push(submission);
    if (submission.command.type === 'interrupt') this.#host.interrupting();
    const writer = this.#writer;
    if (writer)
      this.#drain()
        .then(() => writer.commit())
        .catch(() => {}); // A failed commit fails the session.
  }

  /** Adds the inbox items that are not yet waiting or settled. */
  addPosted(items: readonly InboxItem[]): void {
    for (const { key, command } of items) {
      if (safeKey(key) in this.#host.state.commands) this.#writer?.consume(key);
      else if (!this.waiting.some((other) => other.key === key && !other.ticket)) this.add({ key, command });
    }
  }

  /** Admits what waits, the inbox first as it is older, and from then on whatever arrives. */
  open(writer: Writer, inbox: readonly InboxItem[]): Promise<void> {
    this.waiting = [...inbox, ...this.waiting.filter(({ ticket }) => ticket)];
    this.engaged = false;
    this.#writer = writer;
    return this.#drain();
  }

  /** Commands wait again, for the next lease. */
  close(): void {
    this.#writer = undefined;
  }

  /** Takes out the waiting commands and returns their tickets. Those from the inbox are still in the inbox. */
  takeWaiting(): Ticket[] {
    return this.waiting.splice(0).flatMap(({ ticket }) => ticket ?? []);
  }

  /** Tells the senders of accepted commands where the session stopped. */
  finish(outcome: () => Outcome): void {
    this.engaged = false;
    this.#tellRefused();
    for (const ticket of this.#accepted.splice(0)) ticket.finish(outcome());
  }

  #drain(): Promise<void> {
    this.#draining = this.#draining.then(async () => {
      for (let next; this.#writer && (next = this.waiting[0]);) {
        const vetted = await this.#host.vet(next.command)?.catch((error: unknown) => ({ error }));
        if (!this.#writer || this.waiting[0] !== next) continue;
        this.waiting.shift();
        this.#settle(this.#writer, next, vetted ?? next.command);
      }
    });
    return this.#draining;
  }

  #settle(writer: Writer, { command, key, ticket }: Submission, vetted: Command | { error: unknown }): void {
    const { state, screened } = this.#host;
    if (!ticket && key !== undefined) writer.consume(key);
    if (key !== undefined && safeKey(key) in state.commands) return ticket?.redirect();

    let admission: Admission;
    try {
      admission = admit(state, 'error' in vetted ? command : vetted, { screened });
      if ('error' in vetted) throw vetted.error;
    } catch (error) {
      if (ticket || key === undefined) {
        this.#refusals.push(() => ticket?.refuse(error));
        return this.engaged ? this.#tellRefused() : undefined;
      }
      // Its sender checked it before posting, so a request that is gone now was lost in a race.
      const lost = error instanceof AgentError && error.code === 'unknown_request';
      this.#engage(writer);
      writer.record({
        type: 'command_settled',
        key,
        refusal: { ...errorInfo(error), ...(lost && { code: 'conflict' }) },
      });
      return;
    }

    const { records, messageId } = admission;
    const after = state.position;
    this.#engage(writer);
    if (key !== undefined) writer.record({ type: 'command_settled', key, messageId });
    for (const { body, thread } of records) writer.record(body, thread);

    if (ticket) this.#accepted.push(ticket);
    ticket?.accept({ after, messageId, durable: writer.written() });
    this.#host.admitted(records.map(({ body }) => body));
  }

  #engage(writer: Writer): void {
    if (!this.engaged && statusOf(this.#host.state) === 'running') writer.record({ type: 'recovered' });
    this.engaged = true;
    this.#tellRefused();
  }

  #tellRefused(): void {
    for (const refuse of this.#refusals.splice(0)) refuse();
  }
}
