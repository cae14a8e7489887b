import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { attempt } from '../../src/models/attempt.ts';
import { ChatReader } from '../../src/models/chat/reader.ts';
import { nodeSender } from '../../src/models/transport/node-http.ts';
import { chunk, rawServer, sse } from './harness.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/** Sends a large body, keeping only a weak reference to it. */
function send(url, stream) {
  const body = new Uint8Array(100_000);
  const connection = { callee: { label: 'm', secrets: [] }, send: nodeSender({ url, headers: {} }) };
  const { signal } = new AbortController();
  const response = attempt({ connection, reader: new ChatReader(stream), signal, limits: {} }, body);
  return { response, sent: new WeakRef(body) };
}

it("does not hold a request's body while its response streams", async () => {
  let open;
  const server = await rawServer((response) => (open = response).write(sse([chunk({ content: 'Hello' })])));
  let request;
  await new Promise((text) => (request = send(server.url, { text })));

  await nextTurn();
  collectGarbage();
  expect(request.sent.deref()?.length).toBeUndefined();

  open.end(sse([chunk({}, 'stop')]));
  expect((await request.response).finish).toBe('stop');
});
