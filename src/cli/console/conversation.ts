import { deferred } from '../../core/awaitable.ts';
import { errorInfo, messageOf } from '../../core/errors.ts';
import type { AgentEvent } from '../../core/events.ts';
import type { Outcome } from '../../core/outcome.ts';
import type { PendingRequest } from '../../core/requests.ts';
import { NO_USAGE } from '../../core/usage.ts';
import type { Run, Session, SessionSummary } from '../../session/api.ts';
import { Activity } from './activity.ts';
import { cardOf, declineIfHeld, labelOf, parseAnswer } from './requests.ts';
import type { Listener, Screen } from './screen.ts';
import { isSlashCommand, runSlashCommand } from './slash.ts';
import { Transcript } from './transcript.ts';

const LEAVE = /^\/?(exit|quit)$/i;

/**
 * Joins a screen to a session. What is shown comes from the session's events alone, so an answer that is given
 * in another process shows here too.
 */
export class Conversation {
  readonly screen: Screen;
  readonly transcript: Transcript;
  readonly #session: Session;
  readonly #activity = new Activity();
  readonly #over = deferred<Outcome | undefined>();
  readonly #requests = new Map<string, PendingRequest>();
  /** Requests whose answers are on their way. A pause that was announced meanwhile still lists them. */
  readonly #answered = new Set<string>();
  /** The request on the screen. */
  #asked: string | undefined;
  /** Events that came while a prompt was showing. They would part it from its card. */
  #held: AgentEvent[] = [];
  /** Piped lines, each of which waits for the reply before it. */
  readonly #lines: string[] = [];
  #outcome: Outcome | undefined;
  #running = false;
  #chores = 0;
  #leaving = false;

  constructor(session: Session, open: (listener: Listener) => Screen, { quiet }: { quiet?: boolean }) {
    this.#session = session;
    this.screen = open({
      message: (text) => this.say(text),
      interrupt: () => this.#interrupt(),
      leave: () => this.#leave(),
    });
    this.transcript = new Transcript(this.screen, { quiet });
    this.screen.status(() => (this.#busy ? this.#activity.lines(this.screen.style) : []));
  }

  /** Resolves when the person has left, with where the session last stopped. */
  get over(): Promise<Outcome | undefined> {
    return this.#over.promise;
  }

  get #busy(): boolean {
    return this.#running || this.#chores > 0;
  }

  /** Takes up a session as it was stored. */
  continueFrom({ status, pending, usage }: SessionSummary): void {
    if (status === 'asking' || status === 'submitted') this.#outcome = { status, pending, usage };
    for (const request of pending) this.transcript.expect(request);
    // After a crash some of these are withdrawn. The pause that follows brings back the others.
    if (status !== 'running') for (const request of pending) this.#requests.set(request.id, request);
    else this.#watch(this.#session.resume(), 'Waiting to take over');
    this.#next();
  }

  /** A line that is no answer: a message, or a command for the console. */
  say(line: string): void {
    if (!line.trim()) return;
    if (this.screen.interactive) this.#carryOut(line.trim());
    else this.#lines.push(line.trim());
    this.#next();
  }

  take(event: AgentEvent): void {
    if (this.screen.asking) {
      if (event.durable) this.#held.push(event);
    } else {
      this.transcript.take(event);
    }
    this.#activity.take(event);

    switch (event.type) {
      case 'approval_required':
      case 'input_required':
      case 'external_required':
        this.#requests.set(event.id, event);
        if (this.#leaving) this.#release(event);
        break;
      case 'request_closed':
        this.#requests.delete(event.id);
        this.#answered.delete(event.id);
        this.#running = true;
        break;
      case 'reply_start':
        this.#running = true;
        break;
      case 'paused':
      case 'reply_end':
        this.#rest(event.outcome);
        break;
      default:
        return;
    }
    this.#next();
  }

  #rest(outcome: Outcome): void {
    this.#running = false;
    this.#outcome = outcome;
    for (const request of 'pending' in outcome ? outcome.pending : []) {
      if (!this.#answered.has(request.id)) this.#requests.set(request.id, request);
      else this.#running = true;
    }
  }

  #carryOut(text: string): void {
    if (LEAVE.test(text)) {
      this.#lines.length = 0;
      return this.#leave();
    }
    if (isSlashCommand(text)) {
      this.transcript.note(`> ${text}`);
      return this.#chore(runSlashCommand(this.#session, text));
    }

    // Steering never settles a request, and starts a reply if none is open.
    const steers = this.#running || this.#requests.size > 0;
    if (steers) this.#chore(this.#session.steer(text));
    else this.#watch(this.#session.send(text), 'Thinking');
  }

  /** Asks what is waiting, or else takes the next piped line, or else leaves if it is time to. */
  #next(): void {
    const [request] = this.#leaving ? [] : this.#requests.values();
    if (request?.id !== this.#asked) {
      this.screen.ask(undefined);
      for (const event of this.#held.splice(0)) this.transcript.take(event);
      this.#asked = request?.id;
      const others = this.#requests.size - 1;
      if (request)
        this.#ask(request, cardOf(request, this.screen.style, others ? `${others} more after it` : ''));
    }
    if (this.#busy) return;

    const line = this.#requests.size === 0 ? this.#lines.shift() : undefined;
    if (line !== undefined) {
      this.#carryOut(line);
      this.#next();
    } else if (this.#leaving) {
      this.#finish();
    }
  }

  #ask(request: PendingRequest, card: string): void {
    const answer = (text: string): void => {
      const again = (why = ''): void =>
        this.#ask(request, this.screen.style.dim(`${why}The request above is still waiting.`));
      if (LEAVE.test(text.trim()) && (request.kind !== 'question' || text.includes('/')))
        return this.#leave();
      if (isSlashCommand(text) && text.trim() !== '/skip') {
        return this.#chore(
          runSlashCommand(this.#session, text.trim()),
          () => this.#asked === request.id && again(),
        );
      }

      const parsed = parseAnswer(request, text);
      if (!parsed) return again('That is not one of the answers. ');
      this.#requests.delete(request.id);
      this.#answered.add(request.id);
      this.#watch(this.#session.resume({ [request.id]: parsed }), 'Working');
      this.#next();
    };
    this.screen.ask({ card, label: labelOf(request), answer });
  }

  /** Runs something that may have a word to say, or fail, without ending the console. */
  #chore(work: Promise<string | void>, then?: () => void): void {
    if (!this.#busy) this.#activity.begin('Working');
    this.#chores++;
    void work
      .then(
        (text) => text && this.transcript.note(text),
        (error: unknown) => this.transcript.note(messageOf(error), 'red'),
      )
      .then(() => {
        this.#chores--;
        then?.();
        this.#next();
      });
  }

  /** A run's events also come through `take`, except when it is refused or the store fails. */
  #watch(run: Run, doing: string): void {
    if (!this.#running) this.#activity.begin(doing);
    this.#running = true;

    const unannounced = async (): Promise<Outcome | undefined> => {
      let announced = false;
      for await (const { type } of run) announced ||= type === 'paused' || type === 'reply_end';
      return announced ? undefined : run.result;
    };
    void unannounced()
      .catch((error: unknown): Outcome => ({ status: 'failed', error: errorInfo(error), usage: NO_USAGE }))
      .then((outcome) => {
        if (!outcome) return;
        if (outcome.status === 'failed') this.transcript.note(`Error: ${outcome.error.message}`, 'red');
        this.#answered.clear();
        this.#rest(outcome);
        this.#next();
      });
  }

  #interrupt(): boolean {
    if (!this.#busy && this.#requests.size === 0) return false;
    this.#chore(this.#session.interrupt());
    return true;
  }

  /** A request is left waiting. A reply is ended if a person leaves, and finished if the input merely ran out. */
  #leave(): void {
    this.#leaving = true;
    if (this.screen.interactive && this.#running && this.#requests.size === 0) this.#interrupt();
    for (const request of this.#requests.values()) this.#release(request);
    this.#next();
  }

  #release(request: PendingRequest): void {
    this.#chore(declineIfHeld(this.#session, request));
  }

  #finish(): void {
    if (!this.screen.interactive) {
      for (const request of this.#requests.values()) this.screen.print(cardOf(request, this.screen.style));
    }
    if (this.#lines.length > 0) {
      const unsent = this.#lines.splice(0).length;
      this.transcript.note(
        `Input that came before a request never answers it. Lines not sent: ${unsent}.`,
        'yellow',
      );
    }
    this.#requests.clear();
    this.#over.resolve(this.#outcome);
  }
}
