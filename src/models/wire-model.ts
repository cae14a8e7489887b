import { ModelError } from '../core/errors.ts';
import type { AssistantMessage, Message } from '../core/messages.ts';
import type { Model, ModelRequest } from '../core/model.ts';
import { attempt } from './attempt.ts';
import type { ModelOptions } from './options.ts';
import type { Connection } from './transport/connection.ts';
import type { Wire } from './wire.ts';

const CHOICE_REJECTED = /tool[_ ]?choice/i;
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

/**
 * A model that speaks a wire format. It never repeats a request. It sends a changed one only when the provider
 * rejects something optional, a forced tool choice or replayed reasoning, which would otherwise fail for ever.
 */
export function wireModel<Event>(model: WireModel<Event>, options: ModelOptions): Model {
  const { id, wire } = model;
  const { provider = model.provider, contextWindow = model.contextWindow } = options;
  const disowned = new WeakSet<Message>();
  let { forcesTools } = wire;
  let connection: Connection | undefined;
  let connecting: Connection | Promise<Connection> | undefined;

  function replays(message: AssistantMessage, prefix: string): boolean {
    const { origin } = message;
    if (origin?.model !== id || origin.provider !== provider || disowned.has(message)) return false;
    return !wire.bindsReasoning || origin.prefix === prefix;
  }

  /** Gives up what the provider objected to, and says whether that changes the request. */
  function concede(request: ModelRequest, error: unknown): boolean {
    if (!(error instanceof ModelError) || error.code !== 'model_rejected') return false;

    if (isForced(request) && CHOICE_REJECTED.test(error.message)) {
      forcesTools = false;
      return true;
    }
    if (!REASONING_REJECTED.test(error.message)) return false;

    const signed = request.messages.filter(
      (message) =>
        message.role === 'assistant' &&
        replays(message, request.prefix) &&
        message.content.some((block) => block.meta),
    );
    for (const message of signed) disowned.add(message);
    return signed.length > 0;
  }

  const generate: Model['generate'] = async (wanted, call) => {
    connection ??= await (connecting ??= model.connect(`${provider}/${id}`));

    const request: ModelRequest =
      isForced(wanted) && !forcesTools ? { ...wanted, toolChoice: 'auto' } : wanted;
    const body = wire.body(request, (message) => replays(message, request.prefix));
    const reader = wire.reader(call.stream);

    return attempt({ connection, body, reader, signal: call.signal, limits: options }).catch(
      (error: unknown) => {
        if (concede(request, error)) return generate(wanted, call);
        throw error;
      },
    );
  };

  return { provider, id, contextWindow, nativeOutput: options.nativeOutput ?? model.nativeOutput, generate };
}
