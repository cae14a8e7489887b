import type { AgentEvent, EventOf } from '../../core/events.ts';
import { describeContent, type Message, type ResultStatus, textOf } from '../../core/messages.ts';
import type { Outcome } from '../../core/outcome.ts';
import { type PendingRequest, workerName } from '../../core/requests.ts';
import { inert, inertJson, inertLine } from '../inert.ts';
import type { Page } from './screen.ts';
import { CUT_SHORT, describeUsage, gistOf } from './wording.ts';

const RESULT_LINES = 8;
const LINE_LENGTH = 240;
/** A character whose meaning depends on the next: a carriage return, or the first half of a pair. */
const UNFINISHED = /[\r\uD800-\uDBFF]$/;

type Kind = 'reasoning' | 'text';

/** Prints a conversation from its events. With `quiet`, only the model's words and what went wrong. */
export class Transcript {
  readonly #page: Page;
  readonly #quiet: boolean;
  /** What has streamed in this model call. */
  #said = { reasoning: '', text: '' };
  #streaming: Kind | undefined;
  #withheld = '';
  #listingWorkers = false;
  /** Calls without a result. Each is printed with its result, so that parallel ones do not interleave. */
  readonly #calls = new Map<string, { title: string; workers: string[] }>();

  constructor(page: Page, { quiet = false } = {}) {
    this.#page = page;
    this.#quiet = quiet;
  }

  /** Something that the console itself has to say. */
  note(text: string, colour: 'dim' | 'yellow' | 'red' = 'dim'): void {
    this.#block(...inert(text).split('\n').map(this.#page.style[colour]));
  }

  /** Messages that were stored earlier. */
  replay(messages: readonly Message[]): void {
    for (const message of messages) {
      if (message.role === 'tool') this.#result({ ...message, content: describeContent(message.content) });
      if (message.role === 'user' && !message.hint) this.#person(describeContent(message.content));
      if (message.role !== 'assistant') continue;

      this.#complete({ text: textOf(message.content), reasoning: textOf(message.content, 'reasoning') });
      for (const block of message.content) {
        if (block.type === 'tool_call') this.#called(block.id, block.name, gistOf(block.input), []);
      }
    }
  }

  /** Learns of a waiting call whose `tool_call` event is in the past. */
  expect({ toolCallId, tool, input, path }: PendingRequest): void {
    if (path.length === 0) this.#called(toolCallId, tool, gistOf(input), []);
  }

  take(event: AgentEvent): void {
    switch (event.type) {
      case 'reply_start':
      case 'message_delivered':
        return this.#person(event.content);
      case 'reasoning':
        return this.#stream('reasoning', event.content);
      case 'token':
        return this.#stream('text', event.content);
      case 'model_call_end':
        return this.#complete(event);
      case 'retry':
        return this.#retry(event);
      case 'compaction':
        if (event.error) return this.note(`The conversation was not compacted: ${event.error}`, 'yellow');
        return this.note(`Compacted ${event.messagesCompacted} messages into a summary.`);
      case 'tool_call': {
        const { toolCallId, tool, input, summary, workerSummaries: workers } = event;
        const gist = inertLine(summary, 120) || (workers.length > 0 ? '' : gistOf(input));
        return this.#called(toolCallId, tool, gist, workers);
      }
      case 'tool_result':
        return this.#result(event);
      case 'worker_done':
        return this.#workerDone(event);
      case 'error':
        return this.note(`Error: ${inertLine(event.content)}`, 'red');
      case 'reply_end':
        return this.#ended(event.outcome);
      default:
    }
  }

  #block(...lines: string[]): void {
    this.#streaming = undefined;
    this.#listingWorkers = false;
    this.#page.print(['', ...lines].join('\n'));
  }

  #person(text: string): void {
    const { bold, cyan } = this.#page.style;
    const lines = inert(text).split('\n').map(bold);
    this.#block(`${cyan('>')} ${lines.join('\n  ')}`);
  }

  #stream(kind: Kind, piece: string, last = false): void {
    this.#said[kind] += piece;
    if (kind === 'reasoning' && this.#quiet) return;

    let text = this.#withheld + piece;
    this.#withheld = last ? '' : (UNFINISHED.exec(text)?.[0] ?? '');
    text = text.slice(0, text.length - this.#withheld.length);
    if (this.#streaming !== kind) {
      text = text.replace(/^\s*\n/, '');
      if (!text) return;
      this.#block();
      this.#streaming = kind;
    }
    this.#page.stream(inert(text), kind === 'reasoning' ? this.#page.style.dim : undefined);
  }

  /** Prints what did not stream: live events can be lost, and middleware can rewrite a response. */
  #complete(whole: Record<Kind, string>): void {
    if (!whole.text.startsWith(this.#said.text) && !this.#said.text.startsWith(whole.text)) this.#discard();
    for (const kind of ['reasoning', 'text'] as const) {
      const rest = whole[kind].slice(this.#said[kind].length);
      if (rest || kind === 'text') this.#stream(kind, rest, true);
    }
    this.#page.endStream();
    this.#forget();
  }

  #discard(): void {
    if (this.#streaming) this.#page.discard();
    this.#forget();
  }

  #forget(): void {
    this.#said = { reasoning: '', text: '' };
    this.#streaming = undefined;
    this.#withheld = '';
  }

  #retry({ content, delayMs, fallback }: EventOf<'retry'>): void {
    const discarded = this.#said.text ? ' The partial answer is discarded.' : '';
    const next = fallback ? 'Trying the next model' : `Trying again in ${(delayMs / 1000).toFixed(1)} s`;
    this.#discard();
    this.note(`${next}: ${inertLine(content).replace(/\.?$/, '.')}${discarded}`, 'yellow');
  }

  #called(id: string, tool: string, gist: string, workers: string[]): void {
    this.#calls.set(id, { title: `${this.#page.style.bold(inertLine(tool, 80))} ${gist}`, workers });
  }

  #workerDone({ toolCallId, workerIdx, path, success }: EventOf<'worker_done'>): void {
    if (this.#quiet) return;
    const { dim, green, red } = this.#page.style;
    const summary = inertLine(this.#calls.get(toolCallId)?.workers[workerIdx] ?? '', 80);
    const news = `${workerName(path)} ${success ? 'finished' : 'did not finish'}  ${summary}`.trimEnd();
    const line = `${success ? green('✓') : red('✗')} ${dim(news)}`;

    if (this.#listingWorkers) this.#page.print(line);
    else this.#block(line);
    this.#listingWorkers = true;
  }

  #result(result: { toolCallId: string; tool: string; status: ResultStatus; content: string }): void {
    const { toolCallId, tool, status, content } = result;
    const { bold, dim, green, red, yellow } = this.#page.style;
    const title = this.#calls.get(toolCallId)?.title ?? bold(inertLine(tool, 80));
    this.#calls.delete(toolCallId);
    if (this.#quiet) return;

    const lines = content.trimEnd().split(/\r?\n/);
    const hidden = lines.length - RESULT_LINES;
    // The end is kept too: it is where a command says what went wrong.
    if (hidden > 1) lines.splice(RESULT_LINES / 2, hidden, `… ${hidden} more lines`);
    const body = lines.map((line) => (line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH)}…` : line));

    const mark = status === 'success' ? green('✓') : status === 'error' ? red('✗') : yellow(`✗ ${status}:`);
    this.#block(`${mark} ${title}`.trimEnd(), ...body.map((line) => `  ${dim(inert(line))}`));
  }

  #ended(outcome: Outcome): void {
    this.#forget();
    if (outcome.status === 'interrupted') this.note('Interrupted. The conversation is kept.', 'yellow');
    if (outcome.status === 'done' && outcome.reason !== 'completed') {
      this.note(CUT_SHORT[outcome.reason], 'yellow');
    }
    if (outcome.status === 'done' && outcome.output !== undefined && !outcome.text) {
      this.#block(inertJson(outcome.output, 2));
    }

    const usage = describeUsage(outcome.usage);
    if (usage && !this.#quiet) this.note(usage);
  }
}
