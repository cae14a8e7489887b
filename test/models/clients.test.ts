import Anthropic from '@anthropic-ai/sdk';
import OpenAI, { AzureOpenAI } from 'openai';
import { describe, expect, it } from 'vitest';
import { anthropic } from '../../src/models/anthropic.ts';
import { openaiCompatible } from '../../src/models/openai.ts';
import {
  ask,
  failureOf,
  HELLO,
  rawServer,
  sse,
  strictServer,
  WEATHER,
  WIRES,
  withoutProviderVariables,
} from './harness.ts';

withoutProviderVariables();

const KEY = 'sk-0123456789abcdef';

describe.each(WIRES)("a user's client on the $wire wire", ({ wire, id, create }) => {
  async function connect(script, faults?, options = {}) {
    const server = await strictServer(script, { faults });
    const client =
      wire === 'anthropic'
        ? new Anthropic({ baseURL: server.origin, apiKey: KEY })
        : new OpenAI({ baseURL: server.url, apiKey: KEY });
    return { server, model: create(id, { client, ...options }) };
  }

  it('streams a response', async () => {
    const turn = {
      reasoning: 'Hm.',
      text: 'Looking.',
      calls: [{ name: 'weather', input: { city: 'Oslo' } }],
    };
    const { server, model } = await connect([turn], [], { headers: { 'x-team': 'blue' } });
    const { streamed, usage } = await ask(model, { tools: [WEATHER] });

    expect(streamed).toMatchObject({
      reasoning: 'Hm.',
      text: 'Looking.',
      calls: [{ arguments: '{"city":"Oslo"}' }],
    });
    expect(usage.outputTokens).toBeGreaterThan(0);
    expect(server.requests[0].headers).toMatchObject({ authorization: `Bearer ${KEY}`, 'x-team': 'blue' });
  });

  it.each([
    [
      { type: 'status', status: 429, retryAfter: 7 },
      { code: 'rate_limit', retryAfterMs: 7000 },
    ],
    [
      { type: 'status', status: 401, message: `Bad ${KEY}` },
      { code: 'authentication', message: expect.stringContaining('Bad [redacted]') },
    ],
    [{ type: 'html' }, { code: 'model_unavailable', message: expect.stringContaining('a web page') }],
    [{ type: 'close' }, { code: 'stream_failed' }],
    [{ type: 'drop' }, { retryable: true }],
    [{ type: 'error' }, { retryable: true, message: expect.stringContaining('overloaded') }],
  ])("fails on %j without the SDK's own retries", async (fault, expected) => {
    const { server, model } = await connect(['One two three'], [fault]);

    expect(await failureOf(model)).toMatchObject(expected);
    expect(server.requests).toHaveLength(1);
  });

  it('rejects on a stall and on an abort, though the SDK would end quietly', async () => {
    const script = () => ({ text: 'One two', hang: true });
    const impatient = await connect(script, [], { idleTimeoutMs: 100 });
    expect((await failureOf(impatient.model)).code).toBe('stream_failed');

    const controller = new AbortController();
    const call = { signal: controller.signal, onText: () => controller.abort('stop') };
    expect(await failureOf((await connect(script)).model, {}, call)).toBe('stop');
  });
});

it("reaches an Azure deployment with each request's own token", async () => {
  const server = await rawServer((response) => response.end(sse(HELLO.chat)));
  let issued = 0;
  const azureADTokenProvider = async () => `token-${++issued}`;
  const client = new AzureOpenAI({
    endpoint: `http://127.0.0.1:${server.port}`,
    apiVersion: '1',
    azureADTokenProvider,
  });
  const model = openaiCompatible('my-deployment', { client });
  await ask(model);
  await ask(model);

  expect(server.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/openai/deployments/my-deployment/chat/completions?api-version=1', 'Bearer token-1'],
    ['/openai/deployments/my-deployment/chat/completions?api-version=1', 'Bearer token-2'],
  ]);
});

it("runs a client's middleware, which is how Bedrock and Vertex rewrite requests and streams", async () => {
  const server = await rawServer((response) =>
    response.end(Buffer.from(sse(HELLO.anthropic)).toString('base64')),
  );
  async function platform(request, next) {
    const { model } = JSON.parse(request.body);
    const response = await next({ ...request, url: `${server.url}/model/${model}/invoke` });
    return new Response(Buffer.from(await response.text(), 'base64'));
  }
  const client = new Anthropic({ baseURL: server.url, apiKey: KEY, middleware: [platform] });

  expect((await ask(anthropic('claude-opus-5-6', { client }))).streamed.text).toBe('Hello');
  expect(server.requests[0].url).toBe('/v1/model/claude-opus-5-6/invoke');
});

it("names the mistake of passing the other SDK's client", async () => {
  const error = await failureOf(anthropic('claude-opus-5-6', { client: new OpenAI({ apiKey: KEY }) }));
  expect(error).toMatchObject({
    code: 'invalid_config',
    message: expect.stringContaining("another provider's SDK"),
  });
});
