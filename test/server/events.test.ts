import { once } from 'node:events';
import { get } from 'node:http';
import { expect, test } from 'vitest';
import { agentEventSchema, memoryStore } from 'agentchart';
import { createHandler } from 'agentchart/server';
import { scriptedModel } from 'agentchart/testing';
import { approving, clientOf, park, refusal, shop, start, until } from './harness.ts';

const durable = (events) => events.filter((event) => event.durable);
const ended = (feed) => until(() => expect(feed.events.map(({ type }) => type)).toContain('reply_end'));

test('a stream replays the journal, then follows live, on a server that does not run the session too', async () => {
  const store = memoryStore();
  const [{ api }, other] = [await start({}, { store }), await start({}, { store })];
  const request = await park(api, 's');
  const feeds = [await api.stream('/sessions/s/events'), await other.api.stream('/sessions/s/events')];
  await api.post('/sessions/s/answers', approving(request));

  for (const feed of feeds) {
    await ended(feed);
    expect(feed.response.headers.get('content-type')).toBe('text/event-stream');
    expect(durable(feed.events)).toEqual((await api.get('/sessions/s/history')).body.events);
    expect(feed.ids).toHaveLength(durable(feed.events).length);

    const tokens = feed.events
      .map((event) => agentEventSchema.parse(event))
      .filter(({ type }) => type === 'token');
    expect(tokens.map(({ content }) => content).join('')).toContain('Result: refunded');
  }
});

test('a stream resumes from any event with nothing missed or doubled, in the middle of a record too', async () => {
  const { api } = await start();
  await api.post('/sessions/s/answers?wait=true', approving(await park(api, 's')));
  const whole = await api.stream('/sessions/s/events');
  await ended(whole);
  expect(whole.ids.some((id) => id.endsWith(':2'))).toBe(true);

  for (const [index, id] of whole.ids.slice(0, -1).entries()) {
    const rest = await api.stream('/sessions/s/events?after=1', { 'last-event-id': id });
    await ended(rest);
    expect(rest.events).toEqual(whole.events.slice(index + 1));
  }
});

test('a journal position stands for its whole record', async () => {
  const { api } = await start();
  const request = await park(api, 's');
  const { position } = (await api.get('/sessions/s')).body;
  const feeds = [
    await api.stream(`/sessions/s/events?after=${position}`),
    await api.stream('/sessions/s/events', { 'last-event-id': String(position) }),
  ];
  await api.post('/sessions/s/answers?wait=true', approving(request));

  const { events } = (await api.get(`/sessions/s/history?after=${position}`)).body;
  for (const feed of feeds) await until(() => expect(durable(feed.events)).toEqual(events));
});

test('an id that the session never had is refused', async () => {
  const { api } = await start();
  await park(api, 's');
  expect(await api.get('/sessions/s/events', { 'last-event-id': '999:0' })).toEqual(refusal(409, 'conflict'));
  expect(await api.get('/sessions/s/events', { 'last-event-id': 'soon' })).toEqual(
    refusal(400, 'invalid_input'),
  );
});

test('text cannot forge a frame', async () => {
  const { api } = await start();
  const message = 'a\n\nid: 99\r\ndata: {"type":"forged"}\n\n';
  await api.post('/sessions/s/messages', { message });
  const feed = await api.stream('/sessions/s/events');
  await ended(feed);
  expect(feed.events[0]).toMatchObject({ type: 'reply_start', content: message });
  expect(feed.ids).not.toContain('99');
});

test('a run goes on when its clients leave, and their streams are freed', async () => {
  const { api, model, release } = await start({ maxStreams: 1 });
  const leaving = new AbortController();
  const waiting = api.raw('POST', '/sessions/s/messages?wait=true', { message: 'slow' }, {}, leaving.signal);
  await until(() => expect(model.requests).toHaveLength(1));
  const feed = await api.stream('/sessions/s/events');
  expect(await api.get('/sessions/s/events')).toEqual(refusal(429, 'too_many_streams'));

  leaving.abort();
  feed.leave();
  await expect(waiting).rejects.toThrow();
  await until(async () => expect((await api.raw('HEAD', '/sessions/s/events')).status).toBe(200));

  release();
  await until(async () => expect((await api.get('/sessions/s')).body.status).toBe('done'));
});

test('a quiet stream gets comments, and ends when its session is deleted or the server closes', async () => {
  const { api, server } = await start({ keepAliveMs: 20 });
  for (const id of ['a', 'b']) await api.post('/sessions', { id });
  const [a, b] = [await api.stream('/sessions/a/events'), await api.stream('/sessions/b/events')];
  await until(() => expect(a.comments).toContain('keep-alive'));

  await api.delete('/sessions/a');
  await a.ended;
  await server.close();
  await b.ended;
});

/** A stream that nobody reads, of a reply with 30,000 tokens. No socket buffers stand in between. */
async function unread() {
  const { agent } = shop({ model: scriptedModel(() => 'word '.repeat(30_000)) });
  const api = clientOf({ url: 'http://localhost', token: 't' }, createHandler(agent, { token: 't' }));
  await api.post('/sessions', { id: 's' });
  const response = await api.raw('GET', '/sessions/s/events');
  await api.post('/sessions/s/messages?wait=true', { message: 'go' });
  return { api, response };
}

test('a slow reader loses live events and no durable one', async () => {
  const { api, response } = await unread();
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.includes('"reply_end"') && text.endsWith('\n\n')) break;
  }

  const events = Array.from(text.matchAll(/^data: (.*)$/gm), ([, data]) => JSON.parse(data));
  expect(durable(events)).toEqual((await api.get('/sessions/s/history')).body.events);
  expect(events.length).toBeLessThan(12_000);
});

test('little is held for a reader that is behind', async () => {
  const { agent } = shop();
  for (let note = 0; note < 100; note++) await agent.session('s').observe('x'.repeat(10_000));
  const api = clientOf({ url: 'http://localhost', token: 't' }, createHandler(agent, { token: 't' }));
  const behind = await api.raw('GET', '/sessions/s/events');
  const keepingUp = await api.stream('/sessions/s/events');
  await until(() => expect(keepingUp.events.length).toBeGreaterThanOrEqual(100));

  await api.delete('/sessions/s'); // Which ends the stream with what it holds.
  expect((await behind.text()).length).toBeLessThan(200_000);
});

test('a reader that has stopped loses its connection', async () => {
  const { api, agent, server } = await start({ keepAliveMs: 20, maxStreams: 1 });
  // More than the sockets' own buffers take.
  for (let note = 0; note < 24; note++) await agent.session('s').observe('x'.repeat(1_000_000));

  const headers = { authorization: `Bearer ${server.token}` };
  const request = get(`${server.url}/api/sessions/s/events`, { headers }).on('error', () => {});
  const [{ socket }] = await once(request, 'response');

  // Without reading, only a write can find out that the other end has gone.
  await until(() => {
    socket.write('\r\n');
    expect(socket.destroyed).toBe(true);
  });
  expect((await api.raw('HEAD', '/sessions/s/events')).status).toBe(200);
});
