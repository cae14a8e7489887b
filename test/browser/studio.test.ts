import { join, resolve } from 'node:path';
import { serve } from 'agentchart/server';
import { sqliteStore } from 'agentchart/sqlite';
import { execa } from 'execa';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { HOSTILE, supportDesk } from '../studio/support-desk.ts';
import { noChromium, useChromium, useFolder } from './chromium.ts';

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const lit = (page, state) => page.locator(`.chart [aria-current=true][aria-label="${state}"]`).waitFor();
const shows = (page, text) => page.getByRole('region', { name: 'Conversation' }).getByText(text).waitFor();
const connection = (page, text) => page.getByLabel('Connection').getByText(text).waitFor();
const sessionIn = (page) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get('session');

async function say(page, text, key = 'Enter') {
  await page.getByRole('textbox', { name: 'Message' }).fill(text);
  await page.keyboard.press(key);
}

async function forked(page, act) {
  const parent = sessionIn(page);
  await act();
  await page.locator(`h1[title]:not([title="${parent}"])`).waitFor();
  return sessionIn(page);
}

describe.skipIf(noChromium)('the studio (needs chromium on PATH)', () => {
  const folder = useFolder();
  const open = useChromium();

  beforeAll(async () => {
    const build = ['build', resolve('src/studio'), '--outDir', join(folder.path, 'page')];
    await execa('vite', build, { preferLocal: true, env: { NODE_ENV: 'production' } });
  }, 180_000);

  /** A server on SQLite. Only the file outlives `stop`. */
  async function desk() {
    const file = join(folder.path, `${crypto.randomUUID()}.db`);
    const host = { ran: [], port: 0, agent: undefined, server: undefined, start, stop };

    async function start(token = 'first-token') {
      host.agent = supportDesk(sqliteStore(file), host.ran);
      const studio = join(folder.path, 'page');
      host.server = await serve(host.agent, { token, studio, port: host.port });
      host.port = Number(new URL(host.server.url).port);
    }
    async function stop() {
      await host.server.close();
      await host.agent.close();
      await host.agent.store.close();
    }

    await start();
    onTestFinished(stop);
    return host;
  }

  test('asks, outlives a restart, runs what is approved once, and forks from the past', async () => {
    const host = await desk();
    const { page } = await open(host.server.studioUrl);
    await lit(page, 'idle');
    expect(page.url()).not.toContain('token');

    await say(page, 'refund order 81');
    await lit(page, 'asking');
    expect(await page.getByLabel('Diff').locator('.added').textContent()).toBe('+balance 4200');
    await button(page, 'Tool call').click();
    await lit(page, 'asking');
    await button(page, 'Agent').click();

    await host.stop();
    await connection(page, 'Reconnecting');
    await host.start();
    await connection(page, 'Connected');

    await button(page, 'Approve').click();
    await lit(page, 'done');
    await shows(page, 'Result (success): Refunded 4200 for 81');
    expect(await page.getByRole('article').count()).toBe(3);
    expect(await page.getByLabel('Timeline').textContent()).toContain('120 in · 30 out');

    await page.getByRole('slider').fill('2');
    await lit(page, 'asking');
    expect(await button(page, 'Approve').isDisabled()).toBe(true);
    await page.getByRole('slider').fill('0');
    await lit(page, 'reasoning');

    const fork = await forked(page, () => button(page, 'Fork from here').click());
    expect(await host.agent.session(fork).messages()).toMatchObject([{ role: 'user' }]);
    await shows(page, 'refund order 81');
    await say(page, 'Never mind');
    await shows(page, 'You said: Never mind');
    expect(host.ran).toEqual([{ order: '81', cents: 4200 }]);
  });

  test('keeps hostile markup as text, and loads nothing from elsewhere', async () => {
    const host = await desk();
    const { page, problems } = await open(host.server.studioUrl);
    await say(page, HOSTILE);
    await lit(page, 'done');
    await say(page, 'hostile');
    await lit(page, 'asking');
    await page.getByText('Whole input').click();
    expect(await page.locator('.command').textContent()).toContain('\\u{202e}');

    await button(page, 'Approve').click();
    await lit(page, 'done');
    await page.locator('.call summary').click();
    await page.getByRole('heading', { name: 'Result' }).waitFor();

    const answer = page.getByRole('article', { name: 'assistant' }).first();
    expect(await answer.textContent()).toContain('<script>window.injected = 1</script>');
    expect(await answer.locator('strong').textContent()).toBe('bold');
    expect(await page.locator('main :is(img, script, [href^=javascript])').count()).toBe(0);
    expect(await page.evaluate('window.injected')).toBeUndefined();
    expect(problems).toEqual([]);
  });

  test('denies, edits and always allows a call', async () => {
    const host = await desk();
    const { page } = await open(host.server.studioUrl);
    await say(page, 'refund');
    await button(page, 'Deny').click();
    await page.keyboard.type('Too much');
    await page.keyboard.press('Enter');
    await shows(page, /Result \(denied\).*Too much/);

    await say(page, 'refund');
    await button(page, 'Edit').click();
    await page.getByLabel('Input, as JSON').fill('{ "order": ');
    await button(page, 'Approve edited').click();
    await page.getByRole('alert').getByText('That is not JSON').waitFor();
    await page.getByLabel('Input, as JSON').fill('{ "order": "81", "cents": 5 }');
    await button(page, 'Approve edited').click();
    await shows(page, 'Refunded 5 for 81');
    await shows(page, /^cents 5$/);

    await say(page, 'refund');
    await button(page, 'Always allow').click();
    await shows(page, 'Refunded 4200');
    await say(page, 'refund');
    await expect.poll(() => host.ran.map(({ cents }) => cents), { timeout: 45_000 }).toEqual([5, 4200, 4200]);
  });

  test('settles what waits in other sessions from the inbox', async () => {
    const host = await desk();
    for (const id of ['question', 'ship']) await host.agent.session(id).send(id).result;
    const { page } = await open(host.server.studioUrl);

    await page.getByRole('link', { name: 'Inbox 2' }).click();
    await button(page, 'Blue').click();
    await button(page, 'Enter the result').click();
    await page.getByRole('textbox', { name: 'Result' }).fill('No van');
    await page.getByLabel('It failed').check();
    await button(page, 'Send result').click();
    await page.getByText('Nothing is waiting').waitFor();
    await expect.poll(() => page.title(), { timeout: 45_000 }).toBe('agentchart studio');

    await page.getByRole('link', { name: 'question' }).click();
    await shows(page, /Result \(success\).*Blue/);
    await page.getByRole('link', { name: 'ship' }).click();
    await shows(page, 'Result (error): No van');
  });

  test('keeps the choices in sight on a small screen, and takes no answer from a second click', async () => {
    const host = await desk();
    const viewport = { width: 390, height: 600 };
    const { page } = await open(`${host.server.studioUrl}&draft=first`, { viewport });
    const composer = page.getByRole('textbox', { name: 'Message' });
    expect(await composer.inputValue()).toBe('first');
    await page.goto(`${host.server.studioUrl}&draft=refund`); // Only the fragment changes, so nothing reloads.
    await expect.poll(() => composer.inputValue(), { timeout: 45_000 }).toBe('refund');
    await button(page, 'Send').click();

    const { x, y, width, height } = await button(page, 'Approve').boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    const under = await page.evaluate(
      `[...document.querySelectorAll('button:hover:enabled')].map((b) => b.innerText)`,
    );
    expect(under).toEqual(['Approve']);
    expect(host.ran).toEqual([]);
  });

  test('settles a call that a restart cut short, after asking for the new token', async () => {
    const host = await desk();
    const { page } = await open(host.server.studioUrl);
    await say(page, 'hello');
    await lit(page, 'done');
    await say(page, 'stall');
    await shows(page, 'Calling the bank');
    await page.getByLabel('Calls').getByText('running').waitFor();

    await host.stop();
    await host.start('second-token');
    await page.getByLabel('Token').fill(host.server.studioUrl);
    await button(page, 'Connect').click();

    await button(page.getByRole('group', { name: 'Outcome unknown' }), 'Enter what happened').click();
    await page.getByRole('textbox', { name: 'Result' }).fill('The bank paid');
    await button(page, 'Send result').click();
    await shows(page, 'Result (success): The bank paid');
    expect(host.ran).toHaveLength(1);
  });

  test('streams, queues a message meanwhile, and stops', async () => {
    const host = await desk();
    const { page } = await open(host.server.studioUrl);
    await say(page, 'hello');
    await lit(page, 'done');
    await say(page, 'hang');
    await page.getByRole('article', { name: 'streaming' }).getByText('Thinking it over').waitFor();

    await say(page, 'Be brief', 'Control+Enter');
    await shows(page, 'Reaches the model at its next step');
    await button(page, 'Stop').click();
    await shows(page, 'The reply was stopped');
    expect(JSON.stringify(await host.agent.session(sessionIn(page)).messages())).toContain(
      'Thinking it over',
    );
  });

  test('can be worked by keyboard alone', async () => {
    const host = await desk();
    await host.agent.session('ticket').send('refund').result;
    const { page } = await open(host.server.studioUrl, { colorScheme: 'light' });
    await page.getByRole('link', { name: 'ticket' }).waitFor();

    await page.keyboard.press('Escape');
    await page.keyboard.press('j');
    await lit(page, 'asking');
    await page.keyboard.press('[');
    await lit(page, 'acting');
    await page.keyboard.press('l');
    await lit(page, 'asking');

    await forked(page, () => page.keyboard.press('Shift+F'));
    await lit(page, 'asking');
    await page.keyboard.press('a');
    expect(host.ran).toEqual([]);
    await page.keyboard.press('Enter');
    await lit(page, 'done');

    await page.keyboard.press('t');
    expect(await page.locator('html').getAttribute('data-theme')).toBe('dark');
  });

  test('opens a long conversation at its end, and renders only what is in sight', async () => {
    const host = await desk();
    const session = host.agent.session('long');
    for (let turn = 1; turn <= 100; turn++) await session.send(`Turn ${turn}.`).result;

    const { page } = await open(`${host.server.studioUrl}&session=long`);
    await shows(page, 'You said: Turn 100.');
    expect(await page.getByRole('article').count()).toBeLessThan(60);

    await page.getByRole('slider').fill('31');
    await shows(page, 'You said: Turn 11.');
    await button(page, 'Return to live').click();
    await shows(page, 'You said: Turn 100.');
  });

  test('says so when a session does not exist', async () => {
    const host = await desk();
    const { page } = await open(`${host.server.studioUrl}&session=missing`);
    expect(await page.getByRole('alert').textContent()).toContain('missing');
  });
});
