import { createParser } from 'eventsource-parser';
import { expect, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { createAgent, textOf, tool } from 'agentchart';
import { serve } from 'agentchart/server';
import { scriptedModel } from 'agentchart/testing';

export const until = (check) => vi.waitFor(check, { timeout: 25_000, interval: 10 });

/** Calls the tool that the message names, hangs on "hang", and otherwise repeats what it was told. */
function script({ messages }) {
  const last = messages.findLast((message) => !message.hint);
  const text = textOf(last.content);
  if (last.role === 'tool') return `Result: ${text}`;
  if (text === 'hang') return { text: 'Thinking', hang: true };
  if (['refund', 'slow', 'locate'].includes(text)) return { calls: [{ name: text, input: { cents: 5 } }] };
  return `You said ${text}`;
}

/** An agent with a tool that asks, one that waits for `release`, and an external one. */
export function shop(options = {}) {
  const refunds = [];
  let release;
  const released = new Promise((resolve) => (release = () => resolve('finished')));
  const inputSchema = z.object({ cents: z.int() });
  const model = scriptedModel(script);

  const agent = createAgent({
    model,
    ...options,
    tools: {
      refund: tool({
        description: 'Refund',
        inputSchema,
        execute: ({ cents }) => (refunds.push(cents), 'refunded'),
      }),
      slow: tool({ description: 'Wait', inputSchema, readOnly: true, execute: () => released }),
      locate: tool({ description: 'Locate', inputSchema, readOnly: true }),
      ...options.tools,
    },
  });
  onTestFinished(() => (release(), agent.close()));
  return { agent, model, refunds, release };
}

/** A client for a server, or for a handler given as `send`. */
export function clientOf({ url, token }, send = fetch) {
  function raw(method, path, body, headers = {}, signal?) {
    const text = typeof body === 'object' ? JSON.stringify(body) : body;
    const init = { method, body: text, signal, headers: { authorization: `Bearer ${token}`, ...headers } };
    return send(new Request(`${url}/api${path}`, init));
  }

  async function call(...request) {
    const response = await raw(...request);
    return { status: response.status, body: await response.json() };
  }

  async function stream(path, headers) {
    const leaving = new AbortController();
    const response = await raw('GET', path, undefined, headers, leaving.signal);
    const feed = { response, events: [], ids: [], comments: [], leave: () => leaving.abort() };
    const parser = createParser({
      onComment: (comment) => feed.comments.push(comment),
      onEvent({ id, data }) {
        feed.events.push(JSON.parse(data));
        if (id) feed.ids.push(id);
      },
    });
    const sink = new WritableStream({ write: (text) => parser.feed(text) });
    const ended = response.body
      .pipeThrough(new TextDecoderStream())
      .pipeTo(sink)
      .catch(() => {});
    onTestFinished(feed.leave);
    return { ...feed, ended };
  }

  return {
    raw,
    stream,
    get: (path, headers) => call('GET', path, undefined, headers),
    post: (path, body, headers) => call('POST', path, body, headers),
    delete: (path, headers) => call('DELETE', path, undefined, headers),
  };
}

/** The shop, served on a free port. */
export async function start(serveOptions = {}, agentOptions = {}) {
  const parts = shop(agentOptions);
  const server = await serve(parts.agent, serveOptions);
  onTestFinished(() => server.close());
  return { ...parts, server, api: clientOf(server) };
}

/** Parks a session on an approval, and returns the request. */
export async function park(api, id, headers) {
  const { body } = await api.post(`/sessions/${id}/messages?wait=true`, { message: 'refund' }, headers);
  return body.outcome.pending[0];
}

export const approving = ({ id }) => ({ answers: { [id]: { type: 'approve' } } });
export const refusal = (status, code) => ({ status, body: { error: { code, message: expect.any(String) } } });
