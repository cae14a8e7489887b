import { resolve } from 'node:path';
import { createServer } from 'vite';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { noChromium, useChromium, useFolder } from './chromium.ts';

describe.skipIf(noChromium)('the React example (needs chromium on PATH)', () => {
  const cache = useFolder();
  const open = useChromium();
  let server;
  let url;

  // The development server, because only React's development build mounts twice in strict mode.
  beforeAll(async () => {
    server = await createServer({
      root: resolve('examples/react'),
      cacheDir: cache.path,
      logLevel: 'error',
      server: { host: '127.0.0.1', port: 0, watch: null },
    });
    url = (await server.listen()).resolvedUrls.local[0];
  });
  afterAll(() => server?.close());

  async function say(page, text) {
    await page.getByLabel('Message').fill(text);
    await page.keyboard.press('Enter');
  }
  const reaches = (page, state) => page.getByLabel('State').getByText(state).waitFor();

  test('restores a paused approval after a reload, and runs the tool once', async () => {
    const { page, problems } = await open(url);
    await say(page, 'Order 81 arrived broken');
    await reaches(page, 'asking');

    await page.reload();
    await reaches(page, 'asking');
    await page.getByRole('button', { name: 'Approve' }).click();
    await reaches(page, 'done');

    await page.reload();
    await reaches(page, 'done');
    expect(await page.getByRole('listitem').allTextContents()).toEqual([
      'Order 81 arrived broken',
      'I am sorry about order 81. I can refund it in full, if you approve.',
      'Refunded $42.00 for order 81.',
      'Done. The money is on its way back.',
    ]);
    expect(problems).toEqual([]);
  });

  test('continues a reply that a reload cut short', async () => {
    const { page, problems } = await open(url);
    await say(page, 'Order 7 never came');
    await page.getByText('I am').waitFor();

    await page.reload();
    await page.getByRole('button', { name: 'Deny' }).click();
    await page.getByText('I have not refunded it.').waitFor();
    expect(problems).toEqual([]);
  });

  test('has a store that keeps every rule that fits in localStorage', async () => {
    const { page } = await open(url);
    // A string, which the test runner's transform leaves alone.
    const failed = await page.evaluate(`(async () => {
      const { storeConformance } = await import(${JSON.stringify(`/@fs/${resolve('src/testing/index.ts')}`)});
      const { localStore } = await import('/local-store.ts');
      const failed = [];
      for (const { name, run } of storeConformance(() => (localStorage.clear(), localStore('test')))) {
        await run().catch((error) => failed.push([name, error.name]));
      }
      return failed;
    })()`);
    expect(failed).toEqual([['keeps values of 10 MB', 'QuotaExceededError']]);
  });
});
