import { Validator } from '@cfworker/json-schema';
import { expect, test } from 'vitest';
import { approving, park, start } from './harness.ts';

test('real requests and responses fit the OpenAPI document', async () => {
  const { api, server } = await start();
  const document = (await api.get('/openapi.json')).body;
  const request = await park(api, 's');

  function fits({ schema }, value) {
    const text = JSON.stringify({ ...schema, $defs: document.components.schemas });
    return new Validator(
      JSON.parse(text.replaceAll('#/components/schemas/', '#/$defs/')),
      '2020-12',
    ).validate(value).valid;
  }

  const json = 'application/json';
  for (const [method, path, body] of [
    ['get', '/pending'],
    ['get', '/sessions'],
    ['get', '/sessions/{id}'],
    ['post', '/sessions/{id}/fork', { id: 'f' }],
    ['post', '/sessions/{id}/answers?wait=true', approving(request)],
    ['post', '/sessions/{id}/answers', approving(request)],
    ['get', '/sessions/{id}/messages'],
    ['get', '/sessions/{id}/history'],
    ['post', '/sessions/{id}/messages', { message: 'hi' }],
    ['post', '/sessions', { message: [{ type: 'text', text: 'hi' }] }],
  ]) {
    const { requestBody, responses } = document.paths[`/api${path.split('?')[0]}`][method];
    const reply = await api[method](path.replace('{id}', 's'), body);
    const { content } = reply.status < 400 ? responses[reply.status] : responses.default;

    expect([path, fits(content[json], reply.body), fits(content[json], {})]).toEqual([path, true, false]);
    const sent = requestBody?.content[json];
    expect(sent && [fits(sent, body), fits(sent, { ...body, extra: 1 })]).toEqual(body && [true, false]);
  }

  expect(new URL(document.servers[0].url, `${server.url}/prefix/api/openapi.json`).pathname).toBe('/prefix/');
  const names = document.paths['/api/sessions/{id}/events'].get.parameters.map(({ name }) => name);
  expect(names).toEqual(['id', 'after', 'Last-Event-ID']);

  for (const [, name] of JSON.stringify(document).matchAll(/"\$ref":"([^"]*)"/g)) {
    expect(Object.keys(document.components.schemas)).toContain(name.replace('#/components/schemas/', ''));
  }
});
