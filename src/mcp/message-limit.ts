import { createParser } from 'eventsource-parser';

/** The most characters in one message from a server, over any transport. */
export const MAX_MESSAGE_LENGTH = 32 * 2 ** 20;

/** Why a server that passes the limit is cut off. */
export const OVERSIZE = `it sent a message of more than ${MAX_MESSAGE_LENGTH} characters`;

/** Whether a response is a stream of events, and not one message. */
export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get('content-type') ?? '');
}

/** A function that is fed a body's text, and calls `refuse` once a message in it is too long. */
function meterFor(response: Response, refuse: () => void): (text: string) => void {
  if (isEventStream(response)) {
    // A stream may stay open for days, so each of its events counts alone.
    const parser = createParser({
      maxBufferSize: MAX_MESSAGE_LENGTH,
      onError: ({ type }) => type === 'max-buffer-size-exceeded' && refuse(),
    });
    return (text) => parser.feed(text);
  }

  let length = 0;
  return (text) => {
    length += text.length;
    if (length > MAX_MESSAGE_LENGTH) refuse();
  };
}

/** A `fetch` whose bodies break off at a message that is too long. The SDK would buffer one of any size. */
export function limitedFetch(onOversize: () => void): typeof fetch {
  function refuse(): never {
    onOversize();
    throw new Error(OVERSIZE);
  }

  return async (url, init) => {
    const response = await fetch(url, init);
    if (!response.body) return response;

    const decoder = new TextDecoder();
    const measure = meterFor(response, refuse);
    const metered = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        measure(decoder.decode(chunk, { stream: true }));
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(metered), response);
  };
}
