import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { openaiCompatible } from '../../src/models/openai.ts';
import {
  ask,
  failureOf,
  HELLO,
  offline,
  rawServer,
  sse,
  strictServer,
  user,
  WIRES,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const KEY = 'sk-0123456789abcdef';
const TRANSPORTS = [
  { transport: 'node:http', options: {} },
  { transport: 'fetch', options: { fetch } },
];
const CASES = WIRES.flatMap((wire) => TRANSPORTS.map((transport) => ({ ...wire, ...transport })));

describe.each(CASES)('$wire over $transport', ({ wire, id, create, options }) => {
  const modelAt = (server, more = {}) =>
    create(id, { baseURL: server.url, apiKey: KEY, ...options, ...more });
  const spoiledBy = (fault) => strictServer(() => 'One two three four', { faults: () => fault });

  it.each([
    [{ status: 400 }, 'model_rejected'],
    [{ status: 401 }, 'authentication'],
    [{ status: 408 }, 'model_unavailable'],
    [{ status: 429 }, 'rate_limit'],
    [{ status: 429, code: 'insufficient_quota' }, 'quota'],
    [{ status: 429, code: 'enforced_spend_limit_reached' }, 'quota'],
    [{ status: 529 }, 'model_unavailable'],
  ])('makes one request and reads %j as %s', async (fault, code) => {
    const server = await spoiledBy({ type: 'status', ...fault });
    const error = await failureOf(modelAt(server));

    expect(error).toMatchObject({ name: 'ModelError', code, cause: { status: fault.status } });
    expect(server.requests).toHaveLength(1);
  });

  it.each([
    ['close', 'stream_failed', 'ended before it was complete'],
    ['drop', 'stream_failed', 'broke off'],
    ['error', 'model_unavailable', 'overloaded'],
  ])('discards a stream that ends by %s', async (type, code, reason) => {
    const error = await failureOf(modelAt(await spoiledBy({ type })));
    expect(error).toMatchObject({ code, retryable: true, message: expect.stringContaining(reason) });
  });

  it('is not kept waiting by keep-alives', async () => {
    const error = await failureOf(modelAt(await spoiledBy({ type: 'stall' }), { idleTimeoutMs: 100 }));
    expect(error).toMatchObject({ code: 'stream_failed', message: expect.stringContaining('idleTimeoutMs') });
  });

  it('recognises a prompt that is too long', async () => {
    const server = await strictServer(['Fine'], { contextWindow: 10 });
    const error = await failureOf(modelAt(server), { messages: [user('word '.repeat(100))] });
    expect(error).toMatchObject({ code: 'context_overflow', retryable: false });
  });

  it('reads characters that are split between packets', async () => {
    const server = await strictServer(['né 日本 🙂'], { faults: [{ type: 'split' }] });
    expect((await ask(modelAt(server))).streamed.text).toBe('né 日本 🙂');
  });

  it('keeps the key out of an error that repeats it', async () => {
    const server = await spoiledBy({ type: 'status', status: 401, message: `Bad key:\n\u001b[2J${KEY}` });
    const error = await failureOf(modelAt(server));

    expect(error.message).toMatch(/^\S+: Bad key: \[2J\[redacted] \(HTTP 401\)\. Check apiKey\.$/);
    expect(inspect(error, { depth: 9 })).not.toContain(KEY);
  });

  it('says that nothing is listening', async () => {
    const closed = await rawServer(() => {});
    await new Promise((resolve) => closed.server.close(resolve));
    const error = await failureOf(modelAt(closed));

    expect(error.code).toBe('model_unavailable');
    expect(error.message).toMatch(
      /Could not reach http:\/\/127\.0\.0\.1:\d+\/v1\/\S+ \(.*ECONNREFUSED.*running\?$/,
    );
  });

  it('stops reading past the limit on size', async () => {
    const server = await rawServer((response) => response.write(`data: ${'x'.repeat(5000)}`));
    const error = await failureOf(modelAt(server, { maxResponseSize: 1000 }));
    expect(error).toMatchObject({ retryable: false, message: expect.stringContaining('maxResponseSize') });
  });

  it('reads a byte order mark, CRLF and a last event with no blank line', async () => {
    const events = HELLO[wire].filter((event) => event !== '[DONE]');
    const body = `\uFEFF${sse(events).trimEnd().replaceAll('\n', '\r\n')}`;
    const server = await rawServer((response) => response.end(body));
    expect((await ask(modelAt(server))).streamed.text).toBe('Hello');
  });
});

describe('an error response', () => {
  function errorFor(status, body, { headers = {}, ...options } = {}) {
    const answer = () =>
      new Response(typeof body === 'string' ? body : JSON.stringify(body), { status, headers });
    return failureOf(
      offline(openaiCompatible, 'm', [answer], { baseURL: 'http://local.test', ...options }).model,
    );
  }

  const page = '<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body>…</body></html>';

  it.each([
    [
      404,
      '404 page not found',
      'model_rejected',
      'Nothing answers at http://local.test/chat/completions. Check baseURL: it usually ends in /v1.',
    ],
    [
      404,
      { error: { message: 'The model `m` does not exist' } },
      'model_rejected',
      "does not exist (HTTP 404). Check the model's id.",
    ],
    [502, page, 'model_unavailable', 'answered with a web page (HTTP 502, "Sign in"), not a model. A proxy'],
    [200, page, 'model_rejected', 'a web page (HTTP 200, "Sign in"), not a model. Check baseURL'],
    [200, { error: 'Unexpected endpoint' }, 'model_unavailable', 'Unexpected endpoint'],
    [200, { choices: [] }, 'model_rejected', 'did not answer with a stream'],
    [200, 'data: {"choices":\n\n', 'stream_failed', 'not JSON'],
    [200, sse([{ error: { code: 400, message: 'Bad tool' } }]), 'model_rejected', 'Bad tool'],
    [400, [{ error: { message: 'API key not valid.' } }], 'authentication', 'API key not valid'],
    [
      400,
      { object: 'error', message: "This model's maximum context length is 8" },
      'context_overflow',
      'is 8',
    ],
    [400, { error: { message: 'Your credit balance is too low' } }, 'quota', 'credit balance'],
    [429, { error: { message: 'Reduce the input tokens or context length' } }, 'rate_limit', 'Reduce'],
    [
      400,
      { error: { details: { error_code: 'request_json_values_limit_exceeded' } } },
      'context_overflow',
      'limit',
    ],
    [422, { detail: [{ msg: 'Extra inputs' }] }, 'model_rejected', 'Extra inputs'],
    [503, '', 'model_unavailable', 'No reason given (HTTP 503).'],
    [500, 'x'.repeat(1e6), 'model_unavailable', 'xxx (HTTP 500).'],
  ])('%#: with status %i is one short line that names the cause', async (status, body, code, reason) => {
    const error = await errorFor(status, body);

    expect(error).toMatchObject({ code, message: expect.stringContaining(reason) });
    expect(error.message).toMatch(/^openai-compatible\/m: .{1,500}$/);
  });

  it.each([
    [503, 'false', false],
    [429, 'false', false],
    [400, 'true', true],
    [401, 'true', false],
  ])('with status %i and x-should-retry: %s is retryable: %s', async (status, verdict, retryable) => {
    const error = await errorFor(status, {}, { headers: { 'x-should-retry': verdict } });
    expect(error.retryable).toBe(retryable);
  });

  it.each([
    ['server_error', true],
    ['vector_store_timeout', true],
    ['rate_limit_exceeded', true],
    ['invalid_prompt', false],
    ['image_parse_error', false],
    ['unsupported_image_media_type', false],
    ['data_residency_mismatch', false],
  ])('inside a stream with the code %s is retryable: %s', async (code, retryable) => {
    expect((await errorFor(200, sse([{ error: { code, message: 'No' } }]))).retryable).toBe(retryable);
  });

  it('says why a key in the environment was not sent', async () => {
    const error = await errorFor(401, { error: 'Unauthorized' }, { apiKey: undefined });
    expect(error.message).toContain('No key was sent: pass apiKey, or put this URL in OPENAI_BASE_URL.');
  });

  it.each([
    [{ 'retry-after': '120' }, 120_000],
    [{ 'retry-after': '1', 'retry-after-ms': '250' }, 250],
    [{ 'retry-after': 'Thu, 01 Jan 2015 00:00:00 GMT' }, 0],
    [{ 'retry-after': 'soon' }, undefined],
    [{}, undefined],
  ])('with %j asks for a wait of %s ms', async (headers, wait) => {
    expect((await errorFor(429, {}, { headers })).retryAfterMs).toBe(wait);
  });
});
