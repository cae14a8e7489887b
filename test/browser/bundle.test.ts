import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { beforeAll, describe, expect, test } from 'vitest';
import { noChromium, useChromium } from './chromium.ts';

let chunks;
let bundle;

beforeAll(async () => {
  const { output } = await build({
    configFile: false,
    logLevel: 'error',
    build: {
      write: false,
      modulePreload: false,
      rolldownOptions: { input: resolve('src/index.ts'), preserveEntrySignatures: 'strict' },
    },
  });
  chunks = output;
  [bundle] = output;
});

test('the root entry point bundles from its own code and three libraries, with no Node shim', async ({
  annotate,
}) => {
  const sources = chunks
    .flatMap(({ moduleIds }) => moduleIds)
    .map((id) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(id)?.[1] ?? id);
  // The bundler's own modules start with a NUL. The stand-in for a Node built-in does not.
  const foreign = sources.filter(
    (id) => !id.startsWith(resolve('.').replaceAll('\\', '/')) && !id.startsWith('\0'),
  );
  expect(new Set(foreign)).toEqual(new Set(['xstate', 'zod', '@cfworker/json-schema']));
  expect(bundle.imports).toEqual([]);

  const gzipped = gzipSync(bundle.code).length;
  await annotate(`${Buffer.byteLength(bundle.code)} bytes minified, ${gzipped} gzipped`);
  expect(gzipped).toBeLessThan(120_000);
});

describe.skipIf(noChromium)('the bundle (needs chromium on PATH)', () => {
  const open = useChromium();

  test('runs a reply in a browser', async () => {
    const { page, problems } = await open('about:blank');
    await page.route('http://localhost/**', (route) =>
      route.request().url().endsWith('.js')
        ? route.fulfill({ contentType: 'text/javascript', body: bundle.code })
        : route.fulfill({ contentType: 'text/html', body: '' }),
    );
    await page.goto('http://localhost/');

    const outcome = await page.evaluate(`import('/agentchart.js').then(({ createAgent }) => {
      const usage = { inputTokens: 1, outputTokens: 1, cacheReadTokens: null, cacheCreationTokens: null };
      const generate = async () => ({ content: [{ type: 'text', text: 'Hello' }], finish: 'stop', usage });
      const model = { provider: 'page', id: 'page', contextWindow: 100000, generate };
      return createAgent({ model }).session().send('Hi').result;
    })`);
    expect(outcome).toMatchObject({ status: 'done', text: 'Hello' });
    expect(problems).toEqual([]);
  });
});
