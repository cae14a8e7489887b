import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { z } from 'zod';
import { messageOf, parseOrThrow } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { canonicalJson, isRecord } from '../../core/json.ts';
import { textOf } from '../../core/messages.ts';
import type { ModelRequest } from '../../core/model.ts';
import { digest } from '../../core/text.ts';
import { argumentsOf, playerOf, type Script, type ScriptedTurn } from '../scripted-model.ts';
import { anthropicWire } from './anthropic.ts';
import { chatWire } from './chat.ts';
import { sendError, sendHttpFault, sendStream, type Fault, type StreamFault } from './faults.ts';
import { responsesWire } from './responses.ts';
import { checkRequest, promptTokens, tokensIn } from './transcript.ts';
import { Rejection, type Exchange, type Reply, type Wire, type WireName } from './wire.ts';

/** A request as it arrived. */
export interface ReceivedRequest {
  wire: WireName;
  /** With the query. */
  path: string;
  headers: Record<string, string | string[] | undefined>;
  /** Empty if it was not a JSON object. */
  body: Record<string, unknown>;
  /** What the script is given. Absent if the request was invalid. */
  decoded?: ModelRequest;
}

/** The options of `modelServer`. */
export interface ModelServerOptions {
  /** The only key that is accepted. By default any is, or none. */
  apiKey?: string;
  /** A prompt of more tokens, at four characters each, gets the provider's overflow error. */
  contextWindow?: number;
  /**
   * What goes wrong with each request, by its place in `requests`. A request that a fault spoils does not
   * use up a turn of a listed script, so its retry gets the same one.
   */
  faults?: readonly (Fault | undefined)[] | ((request: ReceivedRequest, index: number) => Fault | undefined);
}

/** A running model server. */
export interface ModelServer {
  /** The `baseURL` for the OpenAI adapters. It ends in `/v1`. */
  readonly url: string;
  /** The `baseURL` for the Anthropic adapter. */
  readonly origin: string;
  /** Every request, in order, refused ones included. */
  readonly requests: ReceivedRequest[];
  /** The reason for each refusal, in order. Injected faults are not among them. */
  readonly rejections: string[];
  /** Stops listening and ends open connections. */
  close(): Promise<void>;
}

type Turn = Exclude<ScriptedTurn, string>;

const WIRES = [chatWire, responsesWire, anthropicWire];

const optionsSchema = z.strictObject({
  apiKey: z.string().optional(),
  contextWindow: z.int().positive().optional(),
  faults: z.union([z.array(z.unknown()), z.function()]).optional(),
});

function parseJson(text: string): Record<string, unknown> {
  const body: unknown = JSON.parse(text, (key, value: unknown) => {
    if (key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed())) return value;
    throw new Rejection('The request body is not valid JSON: a string has a lone surrogate');
  });
  if (!isRecord(body)) throw new Rejection('The request body must be a JSON object');
  return body;
}

function checkKey({ headers }: ReceivedRequest, apiKey: string | undefined): void {
  if (apiKey === undefined || headers.authorization === `Bearer ${apiKey}`) return;
  if (headers['x-api-key'] !== apiKey && headers['api-key'] !== apiKey) {
    throw new Rejection('Incorrect API key provided', 401);
  }
}

function toReply(turn: Turn, wire: Wire, inputTokens: number): Reply {
  const { reasoning, text = '', finish = 'stop', usage = {} } = turn;
  const calls = (turn.calls ?? []).map((call) => ({
    id: call.id ?? newId(wire.callIdPrefix),
    name: call.name,
    arguments: argumentsOf(call),
  }));
  const written = (reasoning ?? '') + text + calls.map((call) => call.name + call.arguments).join('');

  return {
    key: crypto.randomUUID().replaceAll('-', ''),
    reasoning,
    text,
    calls,
    finish,
    usage: {
      inputTokens: usage.inputTokens ?? inputTokens,
      outputTokens: usage.outputTokens ?? tokensIn(written),
      cacheReadTokens: usage.cacheReadTokens ?? 0,
      cacheCreationTokens: usage.cacheCreationTokens ?? 0,
    },
  };
}

/** The fault that a turn itself asks for, once all its content has streamed. */
function faultOf({ hang, error }: Turn): StreamFault | undefined {
  if (hang) return { type: 'stall', after: Infinity };
  return error && { type: 'error', after: Infinity, message: error.message };
}

/**
 * Starts a loopback server that plays a script over Chat Completions, Responses and Anthropic Messages, and
 * refuses with a 400 what a provider would refuse. It needs Node.
 */
export async function modelServer(script: Script, options: ModelServerOptions = {}): Promise<ModelServer> {
  parseOrThrow(optionsSchema, options, 'invalid_config', 'modelServer options');
  const { apiKey, contextWindow = Infinity, faults = [] } = options;
  // Unlike an import, this is invisible to bundlers, so the rest of the kit still bundles for a browser.
  const { createServer } = process.getBuiltinModule('node:http');
  const { text: readText } = process.getBuiltinModule('node:stream/consumers');

  const requests: ReceivedRequest[] = [];
  const rejections: string[] = [];
  const nextTurn = playerOf(script);
  const spoiledTurns: Turn[] = [];
  // A paused response is sent back as the last message, which is otherwise refused.
  const pausedTexts = new Set<string>();

  function admit(received: ReceivedRequest, wire: Wire): Exchange {
    checkKey(received, apiKey);
    if (received.body.stream !== true) throw new Rejection('This server only streams: send stream: true');

    const exchange = wire.decode(received.body);
    checkRequest(exchange.request, wire);
    const last = exchange.request.messages.at(-1);
    if (last?.role === 'assistant' && !pausedTexts.has(textOf(last.content))) {
      throw new Rejection('The conversation must not end with an assistant message');
    }
    return exchange;
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse, wire: Wire): Promise<void> {
    const text = await readText(incoming).catch(() => undefined);
    // The client left before it had finished asking.
    if (text === undefined) return;

    const received: ReceivedRequest = {
      wire: wire.name,
      path: incoming.url ?? '',
      headers: incoming.headers,
      body: {},
    };
    const index = requests.push(received) - 1;
    received.body = parseJson(text);

    const exchange = admit(received, wire);
    const { request } = exchange;
    received.decoded = { ...request, prefix: digest(canonicalJson([request.instructions, request.tools])) };
    const tokens = promptTokens(request);
    if (tokens > contextWindow) throw wire.overflow(tokens, contextWindow);

    const fault = typeof faults === 'function' ? faults(received, index) : faults[index];
    if (fault?.type === 'status' || fault?.type === 'html') return sendHttpFault(response, wire, fault);

    const turn = spoiledTurns.shift() ?? (await nextTurn(received.decoded));
    if (fault && fault.type !== 'split' && typeof script !== 'function') spoiledTurns.push(turn);
    if (turn.finish === 'pause') pausedTexts.add(turn.text ?? '');
    await sendStream(response, wire, exchange.encode(toReply(turn, wire, tokens)), fault ?? faultOf(turn));
  }

  const server = createServer({ noDelay: true }, (incoming, response) => {
    const [path = ''] = (incoming.url ?? '').split('?');
    const wire = WIRES.find((candidate) => path.endsWith(candidate.path));

    function refuse(error: unknown): void {
      const rejection = error instanceof Rejection ? error : new Rejection(messageOf(error));
      rejections.push(rejection.message);
      sendError(response, wire ?? chatWire, rejection);
    }

    if (wire && incoming.method === 'POST') serve(incoming, response, wire).catch(refuse);
    else refuse(new Rejection(`There is no ${incoming.method} ${path}`, 404));
  });
  // Closing an idle connection could race with a client that reuses it on a busy machine.
  server.keepAliveTimeout = 0;
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(0, '127.0.0.1', resolve));

  // A server that listens on a port has an address of this form.
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url: `${origin}/v1`, origin, requests, rejections, close };
}
