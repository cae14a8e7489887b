import { z } from 'zod';
import type { Awaitable } from '../core/awaitable.ts';
import { ModelError, parseOrThrow } from '../core/errors.ts';
import type { FinishReason, Model, ModelRequest, ModelResponse, ModelStream } from '../core/model.ts';
import { NO_USAGE, type Usage } from '../core/usage.ts';

/** A call in a script. Give `arguments` instead of `input` to send text that is not valid JSON. */
export interface ScriptedCall {
  name: string;
  input?: unknown;
  arguments?: string;
  id?: string;
}

/** One response in a script. A string is short for `{ text }`. */
export type ScriptedTurn =
  | string
  | {
      reasoning?: string;
      text?: string;
      calls?: readonly ScriptedCall[];
      finish?: FinishReason;
      usage?: Partial<Usage>;
      /** Thrown after the rest has streamed. */
      error?: Error;
      /** Streams the rest, then waits to be aborted. */
      hang?: boolean;
    };

/**
 * A list is played in order, one turn a request. A function picks the turn from the request, which is what a
 * script needs to survive a restart or to serve several sessions.
 */
export type Script = readonly ScriptedTurn[] | ((request: ModelRequest) => Awaitable<ScriptedTurn>);

/** The options of `scriptedModel`. */
export interface ScriptedModelOptions extends Partial<Pick<Model, 'id' | 'contextWindow' | 'nativeOutput'>> {
  /** The wait before each streamed word. None by default. */
  delayMs?: number;
}

/** A model that plays a script, and keeps the requests that it was sent. */
export interface ScriptedModel extends Model {
  readonly requests: ModelRequest[];
}

const anything = z.unknown().optional();
const callKeys = z.strictObject({ name: z.string(), input: anything, arguments: anything, id: anything });

/** A turn with a misspelt key would play as an empty response. */
const turnKeys = z.strictObject({
  reasoning: anything,
  text: anything,
  calls: z.array(callKeys).optional(),
  finish: anything,
  usage: anything,
  error: anything,
  hang: anything,
});

/** Splits text as a provider might stream it: a word at a time. */
export function inPieces(text: string): string[] {
  return text.split(/(?<=[\s,])(?=\S)/).filter(Boolean);
}

/** The function that a script amounts to. A list that has run out rejects the request. */
export function playerOf(script: Script): (request: ModelRequest) => Promise<Exclude<ScriptedTurn, string>> {
  let played = 0;
  return async (request) => {
    const turn = typeof script === 'function' ? await script(request) : script[played++];
    if (turn === undefined) throw new ModelError('model_rejected', 'The script has no turn for this request');
    if (typeof turn === 'string') return { text: turn };
    parseOrThrow(turnKeys, turn, 'invalid_config', 'Invalid scripted turn');
    return turn;
  };
}

/** A call's arguments as the text that a model would write. */
export function argumentsOf(call: ScriptedCall): string {
  return call.arguments ?? JSON.stringify(call.input ?? {});
}

/** A model for tests and demonstrations. It makes no network request. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  const { id = 'scripted', contextWindow = 200_000, nativeOutput = false, delayMs = 0 } = options;
  const requests: ModelRequest[] = [];
  const nextTurn = playerOf(script);

  async function generate(
    request: ModelRequest,
    { signal, stream }: { signal: AbortSignal; stream: ModelStream },
  ): Promise<ModelResponse> {
    requests.push(request);
    const turn = await nextTurn(request);
    const content: ModelResponse['content'] = [];

    async function say(text: string, report: (piece: string) => void): Promise<void> {
      for (const piece of text ? inPieces(text) : ['']) {
        if (delayMs > 0) await new Promise((resolve) => setTimeout(resolve, delayMs));
        signal.throwIfAborted();
        report(piece);
      }
    }

    if (turn.usage?.inputTokens) stream.inputTokens(turn.usage.inputTokens);
    if (turn.reasoning) {
      const block = { type: 'reasoning', text: turn.reasoning } as const;
      await say(block.text, (piece) => stream.reasoning(piece));
      stream.reasoned(block);
      content.push(block);
    }
    if (turn.text) {
      await say(turn.text, (piece) => stream.text(piece));
      content.push({ type: 'text', text: turn.text });
    }
    for (const [index, call] of (turn.calls ?? []).entries()) {
      const text = argumentsOf(call);
      await say(text, (piece) => stream.toolCall(index, call.name, piece));
      content.push({ type: 'tool_call', providerId: call.id, name: call.name, arguments: text });
    }

    if (turn.hang && !signal.aborted)
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
    signal.throwIfAborted();
    if (turn.error) throw turn.error;
    return { content, finish: turn.finish ?? 'stop', usage: { ...NO_USAGE, ...turn.usage } };
  }

  return { provider: 'scripted', id, contextWindow, nativeOutput, requests, generate };
}
