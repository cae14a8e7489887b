import { describe, expect, it, vi } from 'vitest';
import { anthropic } from '../../src/models/anthropic.ts';
import * as compatible from '../../src/models/openai.ts';
import { PROVIDERS } from '../../src/models/providers.ts';
import { ask, failureOf, fakeFetch, HELLO, WIRES, withoutProviderVariables } from './harness.ts';

withoutProviderVariables();

const FUNCTIONS = { ...compatible, anthropic };
const WIRE_OF = { openai: 'responses', anthropic: 'anthropic' };
const PATHS = { chat: '/chat/completions', responses: '/responses', anthropic: '/v1/messages' };

/** The request that a model makes. It goes to a stand-in for `fetch`, never to the address. */
async function requestOf(create, wire, options = {}) {
  const fetch = fakeFetch(HELLO[wire]);
  await ask(create('model', { fetch, ...options }));
  return fetch.sent[0];
}

function setEverySecret() {
  for (const [name, { keyVariables }] of Object.entries(PROVIDERS)) {
    for (const variable of keyVariables) vi.stubEnv(variable, `secret-of-${name}`);
  }
  for (const name of ['ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'secret-of-openai');
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Team: secret-of-openai');
  vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'X-Team: secret-of-anthropic');
}

const secretsIn = (request) => [...new Set(JSON.stringify(request).match(/secret-of-\w+/g))];

describe.each(Object.entries(PROVIDERS))('%s', (name, provider) => {
  const wire = WIRE_OF[name] ?? 'chat';
  const request = (options?) => requestOf(FUNCTIONS[name], wire, options);

  it('sends its own secrets, and no others, to its own host', async () => {
    setEverySecret();
    const sent = await request();

    expect(sent.url).toBe(provider.baseURL + PATHS[wire]);
    expect(sent.headers.authorization).toBe(`Bearer secret-of-${name}`);
    expect(secretsIn(sent)).toEqual([`secret-of-${name}`]);
    expect('x-team' in sent.headers).toBe(name in WIRE_OF);
  });

  it('sends its key to the URL in its own variable', async () => {
    setEverySecret();
    vi.stubEnv(provider.urlVariable, ' https://gateway.test/v1/\r\n');
    const sent = await request();

    expect(sent.url).toMatch(/^https:\/\/gateway\.test\/v1\/\w/);
    expect(secretsIn(sent)).toEqual([`secret-of-${name}`]);
  });

  it('sends nothing from the environment to any other host', async () => {
    setEverySecret();
    const { protocol, host, hostname } = new URL(provider.baseURL);
    const lookalikes = [`https://not.${host}`, `${protocol}//${hostname}:81`].filter((url) =>
      URL.canParse(url),
    );

    for (const baseURL of ['http://local.test/v1', ...lookalikes]) {
      const sent = await request({ baseURL });
      expect(secretsIn(sent)).toEqual([]);
      expect(sent.headers).not.toHaveProperty('authorization');
    }
  });
});

describe.each(WIRES)('the $wire wire', ({ wire, create }) => {
  it('names the variable to set when there is no key, and sends nothing', async () => {
    const fetch = fakeFetch(HELLO[wire]);
    const error = await failureOf(create('model', { fetch }));

    expect(error.code).toBe('authentication');
    expect(error.message).toMatch(
      /^\S+\/model: No API key\. Set (OPENAI|ANTHROPIC)_API_KEY or pass apiKey\.$/,
    );
    expect(fetch.sent).toEqual([]);
  });

  it('sends a given key, headers and query anywhere, ahead of the environment', async () => {
    setEverySecret();
    const options = {
      baseURL: 'https://gateway.test/v1?tenant=7',
      apiKey: ' given\n',
      headers: { 'X-Team': 'blue' },
    };
    const { url, headers } = await requestOf(create, wire, options);

    expect(url).toMatch(/^https:\/\/gateway\.test\/v1\/[a-z/]+\?tenant=7$/);
    expect(url).not.toContain('v1/v1');
    expect(headers).toMatchObject({ authorization: 'Bearer given', 'x-team': 'blue' });
  });

  it('takes a credential in a header in place of a key', async () => {
    const { headers } = await requestOf(create, wire, { headers: { Authorization: 'Basic abc' } });
    expect(headers.authorization).toBe('Basic abc');
  });

  it('refuses a key in a web page unless told otherwise', async () => {
    vi.stubGlobal('document', {});
    const error = await failureOf(create('model', { apiKey: 'key', fetch: fakeFetch(HELLO[wire]) }));

    expect(error).toMatchObject({
      code: 'invalid_config',
      message: expect.stringContaining('dangerouslyAllowBrowser'),
    });
    expect(await requestOf(create, wire, { apiKey: 'key', dangerouslyAllowBrowser: true })).toBeDefined();
  });

  it.each([
    [{ baseUrl: 'http://local.test' }, 'baseUrl'],
    [{ baseURL: 'localhost:8080' }, 'starts with http://'],
    [{ baseURL: 'https://me:hunter2@local.test' }, 'must not hold a password'],
    [{ apiKey: 'hunter2\nmore' }, 'apiKey holds a line break'],
    [{ headers: { 'x-key': 'hunter2\r\nhost: other' } }, 'one line'],
    [{ maxTokens: 0 }, 'maxTokens'],
    [{ body: { stream: false } }, 'the adapter sets'],
    [{ client: {}, apiKey: 'hunter2' }, 'set apiKey on the client'],
  ])('refuses %j without quoting a secret', (options, cause) => {
    const attempt = () => create('model', options);

    expect(attempt).toThrow(
      expect.objectContaining({ code: 'invalid_config', message: expect.stringContaining(cause) }),
    );
    expect(attempt).toThrow(expect.objectContaining({ message: expect.not.stringMatching(/hunter2|\n/) }));
  });

  it("refuses options in place of the model's id", () => {
    expect(() => create({ model: 'model' })).toThrow("first argument is the model's id");
  });
});

it('refuses a temperature on the wire that has none', () => {
  expect(() => anthropic('claude-sonnet-5-6', { temperature: 0 })).toThrow('temperature');
});
