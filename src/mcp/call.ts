import type { ToolContext, ToolResult } from '../core/tool.ts';
import { toolResult } from '../core/tool-result.ts';
import type { Caller } from './callers.ts';
import type { CallRequest } from './connection.ts';
import { elicit } from './elicitation.ts';
import { McpFailure, reasonOf } from './failure.ts';
import type { Settings } from './options.ts';
import { toResult } from './result.ts';
import type { ElicitRequestParams, ElicitResult } from './sdk.ts';
import type { Server } from './server.ts';

/** The waiting side of a call: its two time limits, its progress and its questions. */
class RunningCall implements Caller {
  readonly sessionId: string;
  readonly signal: AbortSignal;

  readonly #controller = new AbortController();
  readonly #settings: Settings;
  readonly #context: ToolContext;
  #timer: NodeJS.Timeout | undefined;
  /** When the clock last started. Undefined while it stands still. */
  #since: number | undefined;
  #leftMs: number;
  #questions: Promise<unknown> = Promise.resolve();
  #finished = false;

  constructor(settings: Settings, context: ToolContext) {
    this.sessionId = context.sessionId;
    this.signal = this.#controller.signal;
    this.#settings = settings;
    this.#context = context;
    this.#leftMs = settings.totalTimeoutMs;
    context.signal.addEventListener('abort', this.#cancel);
  }

  /** Starts the clock, or starts the wait for progress afresh. */
  start(): void {
    this.#stop();
    if (this.#finished) return;

    const { timeoutMs, totalTimeoutMs } = this.#settings;
    const reason =
      this.#leftMs <= timeoutMs
        ? `it did not finish within ${totalTimeoutMs} ms`
        : `it timed out after ${timeoutMs} ms without an answer`;
    const delay = Math.max(0, Math.min(timeoutMs, this.#leftMs));
    this.#since = performance.now();
    if (delay === 0) this.#controller.abort(reason);
    else this.#timer = setTimeout(() => this.#controller.abort(reason), delay);
  }

  progress(text: string): void {
    if (this.#since !== undefined) this.start();
    this.#context.progress(text);
  }

  elicit(request: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult> {
    const gone = new Promise<undefined>((resolve) => {
      withdrawn.addEventListener('abort', () => resolve(undefined));
    });
    const ask: ToolContext['ask'] = async (question, choices) => {
      if (this.#finished || withdrawn.aborted) return undefined;
      return Promise.race([this.#context.ask(question, choices), gone]);
    };

    // One form at a time, and the clock stands still meanwhile.
    const answer = this.#questions.then(() => {
      this.#stop();
      return elicit(this.#settings.name, request, ask).finally(() => this.start());
    });
    this.#questions = answer.catch(() => {});
    return answer;
  }

  finish(): void {
    this.#finished = true;
    this.#stop();
    this.#context.signal.removeEventListener('abort', this.#cancel);
  }

  readonly #cancel = (): void => this.#controller.abort('the call was cancelled');

  #stop(): void {
    clearTimeout(this.#timer);
    if (this.#since !== undefined) this.#leftMs -= performance.now() - this.#since;
    this.#since = undefined;
  }
}

/** Runs one call. Every failure becomes a result that says whether the call may have taken effect. */
export async function callTool(
  server: Server,
  settings: Settings,
  request: CallRequest,
  context: ToolContext,
): Promise<ToolResult> {
  const call = new RunningCall(settings, context);
  try {
    const raw = await server.use(async (connection) => {
      context.signal.throwIfAborted();
      call.start();
      return connection.call(request, call);
    });
    return toResult(raw);
  } catch (error) {
    context.signal.throwIfAborted();

    const timedOut = call.signal.aborted;
    const reason = timedOut ? String(call.signal.reason) : reasonOf(error);
    const failed = `The call to MCP server "${settings.name}" failed: ${reason}.`;
    if (!timedOut && error instanceof McpFailure && error.kind !== 'unknown') {
      return toolResult(failed, { isError: true });
    }
    return toolResult(`${failed} It may or may not have taken effect.`, {
      isError: true,
      outcomeUnknown: true,
    });
  } finally {
    call.finish();
  }
}
