import { ModelError } from '../core/errors.ts';
import {
  type AssistantMessage,
  hasImage,
  type Message,
  type ToolMessage,
  type UserMessage,
} from '../core/messages.ts';
import type { Model, ModelRequest } from '../core/model.ts';
import { attempt } from './attempt.ts';
import { sendable } from './history.ts';
import type { ModelOptions } from './options.ts';
import type { Connection } from './transport/connection.ts';
import type { Wire } from './wire.ts';

const CHOICE_REJECTED = /tool[_ ]?choice/i;
const IMAGE_REJECTED = /image/i;
const REASONING_REJECTED =
  /signature|encrypted.content|bound to a different conversation|thinking.*cannot be modified|required (following|'reasoning') item/i;

/** A model's description, with the defaults that its options can replace. */
interface WireModel<Event> extends Omit<Model, 'generate'> {
  wire: Wire<Event>;
  /** Called before the first request, which is when the SDK loads. */
  connect(label: string): Connection | Promise<Connection>;
}

function isForced({ toolChoice }: ModelRequest): boolean {
  return toolChoice !== 'auto' && toolChoice !== 'none';
}

/** The messages whose images a provider may have objected to: those it has not answered yet, or else all. */
function suspectedOfImages(messages: readonly Message[]): (UserMessage | ToolMessage)[] {
  const pictured = (some: readonly Message[]): (UserMessage | ToolMessage)[] =>
    some.filter((message) => message.role !== 'assistant').filter(({ content }) => hasImage(content));

  const unanswered = pictured(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
  return unanswered.length > 0 ? unanswered : pictured(messages);
}

/**
 * A model that speaks a wire format. It never repeats a request. It sends a changed one only when the provider
 * rejects a forced tool choice, replayed reasoning or an image, which would otherwise fail every later request.
 */
export function wireModel<Event>(model: WireModel<Event>, options: ModelOptions): Model {
  const { id, wire } = model;
  const { provider = model.provider, contextWindow = model.contextWindow } = options;
  const label = `${provider}/${id}`;
  const disowned = new WeakSet<Message>();
  let withoutImages: WeakMap<Message, Message> | undefined;
  let { forcesTools } = wire;
  let connection: Connection | undefined;
  let connecting: Connection | Promise<Connection> | undefined;

  function replays(message: AssistantMessage, prefix: string): boolean {
    const { origin } = message;
    if (origin?.model !== id || origin.provider !== provider || disowned.has(message)) return false;
    return !wire.bindsReasoning || origin.prefix === prefix;
  }

  function disownReasoning({ messages, prefix }: ModelRequest): boolean {
    const signed = messages.filter(
      (message) =>
        message.role === 'assistant' &&
        replays(message, prefix) &&
        message.content.some((block) => block.meta),
    );
    for (const message of signed) disowned.add(message);
    return signed.length > 0;
  }

  function dropImages({ messages }: ModelRequest): boolean {
    const suspects = suspectedOfImages(messages);
    for (const message of suspects) {
      withoutImages ??= new WeakMap();
      withoutImages.set(message, { ...message, content: sendable(message.content, false) });
    }
    return suspects.length > 0;
  }

  /** Gives up what the provider objected to, and says whether that changes the request. */
  function concede(request: ModelRequest, error: unknown): boolean {
    if (!(error instanceof ModelError) || error.code !== 'model_rejected') return false;
    const objection = error.message.slice(label.length);

    if (isForced(request) && CHOICE_REJECTED.test(objection)) {
      forcesTools = false;
      return true;
    }
    if (REASONING_REJECTED.test(objection) && disownReasoning(request)) return true;
    return IMAGE_REJECTED.test(objection) && dropImages(request);
  }

  /** A request without what has been given up. */
  function conceded(wanted: ModelRequest): ModelRequest {
    const toolChoice = isForced(wanted) && !forcesTools ? 'auto' : wanted.toolChoice;
    const messages =
      withoutImages && wanted.messages.map((message) => withoutImages?.get(message) ?? message);
    return { ...wanted, toolChoice, messages: messages ?? wanted.messages };
  }

  const generate: Model['generate'] = async (wanted, call) => {
    connection ??= await (connecting ??= model.connect(label));

    const request = conceded(wanted);
    const body = wire.body(request, (message) => replays(message, request.prefix));
    const reader = wire.reader(call.stream);

    return attempt({ connection, reader, signal: call.signal, limits: options }, body).catch(
      (error: unknown) => {
        if (concede(request, error)) return generate(wanted, call);
        throw error;
      },
    );
  };

  return { provider, id, contextWindow, nativeOutput: options.nativeOutput ?? model.nativeOutput, generate };
}
