import type { AgentEvent } from '../../core/events.ts';
import { workerName } from '../../core/requests.ts';
import { inertLine } from '../inert.ts';
import type { Style } from './style.ts';
import { gistOf, grouped } from './wording.ts';

const MAX_ROWS = 6;
const ROW_LENGTH = 200;

const DOING: Record<string, string> = {
  reasoning: 'Thinking',
  acting: 'Working',
  compacting: 'Compacting the conversation',
  interrupting: 'Interrupting',
};

/** What a running session is doing, as the few lines under the conversation. */
export class Activity {
  #doing = 'Working';
  #since = Date.now();
  #tokens = 0;
  /** Calls, workers and undelivered messages, each with its latest news. */
  readonly #rows = new Map<string, { title: string; news: string }>();

  /** Starts the clock, for work that no event announces. */
  begin(doing: string): void {
    this.#doing = doing;
    this.#since = Date.now();
    this.#tokens = 0;
  }

  take(event: AgentEvent): void {
    switch (event.type) {
      case 'reply_start':
        this.#rows.delete(event.messageId);
        return this.begin('Thinking');
      case 'state':
        if (!event.toolCallId) this.#doing = DOING[event.state] ?? this.#doing;
        return;
      case 'tool_call_delta':
        this.#doing = `Preparing ${inertLine(event.tool, 60)}`;
        return;
      case 'usage':
        this.#tokens = event.estimated ? (event.outputTokens ?? 0) : 0;
        return;
      case 'message_queued':
        return this.#set(event.messageId, 'Waiting to be delivered:', event.content);
      case 'message_delivered':
        return void this.#rows.delete(event.messageId);
      case 'tool_call': {
        const { toolCallId, tool, input, workerSummaries } = event;
        if (workerSummaries.length === 0) this.#set(toolCallId, `${tool} ${gistOf(input)}`);
        for (const [index, summary] of workerSummaries.entries()) {
          this.#set(`${toolCallId}/${index}`, `Worker ${index + 1}: ${summary}`);
        }
        return;
      }
      case 'tool_communication': {
        const latest = event.content
          .slice(-ROW_LENGTH)
          .trimEnd()
          .split(/[\r\n]/);
        return this.#set(event.toolCallId, event.toolName, latest.at(-1));
      }
      case 'subagent_event': {
        const { toolCallId, workerIdx, path, eventType, content, success } = event;
        const news =
          eventType === 'worker_tool_call' ? `calling ${content}` : `${success ? '✓' : '✗'} ${content}`;
        return this.#set(`${toolCallId}/${workerIdx}`, workerName(path), news);
      }
      case 'worker_done':
        return void this.#rows.delete(`${event.toolCallId}/${event.workerIdx}`);
      case 'tool_result':
        return void this.#rows.delete(event.toolCallId);
      case 'reply_end':
        return this.#rows.clear();
      default:
    }
  }

  lines({ dim }: Style): string[] {
    const seconds = Math.floor((Date.now() - this.#since) / 1000);
    const tokens = this.#tokens ? ` · about ${grouped(this.#tokens)} tokens` : '';
    const lines = [`${this.#doing} ${dim(`${seconds} s${tokens} · type to steer, Ctrl+C interrupts`)}`];

    for (const { title, news } of this.#rows.values()) {
      if (lines.length > MAX_ROWS) return [...lines, dim(`  and ${this.#rows.size - MAX_ROWS} more`)];
      lines.push(`  ${title}  ${dim(news)}`);
    }
    return lines;
  }

  /** A row keeps its first title. */
  #set(key: string, title: string, news = ''): void {
    const kept = this.#rows.get(key)?.title ?? inertLine(title, 50);
    this.#rows.set(key, { title: kept, news: inertLine(news, ROW_LENGTH) });
  }
}
