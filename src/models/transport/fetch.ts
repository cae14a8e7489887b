import type { ModelOptions } from '../options.ts';
import { type Cancel, type Receiver, sendWith, type Target } from './connection.ts';

/** Sends a request with `fetch`. The body is text, which is what wrappers of `fetch` expect to find. */
export function sendByFetch(
  fetch: NonNullable<ModelOptions['fetch']>,
  { url, headers }: Target,
  body: Uint8Array,
  receiver: Receiver,
): Cancel {
  return sendWith(receiver, async (signal) => {
    const decoder = new TextDecoder();
    const init = { method: 'POST', headers: { ...headers }, body: decoder.decode(body), signal };
    const response = await fetch(url, init);
    if (!response.ok) receiver.refused(response.status, response.headers);

    const write = (bytes: Uint8Array): void => receiver.text(decoder.decode(bytes, { stream: true }));
    await response.body?.pipeTo(new WritableStream({ write }), { signal });
  });
}
