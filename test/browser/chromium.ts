import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => [join(folder, 'chromium'), join(folder, 'chromium-browser')])
  .find((path) => existsSync(path));

export const noChromium = executablePath === undefined;

/** A folder that is removed after the suite. */
export function useFolder() {
  const folder = { path: '' };
  beforeAll(async () => void (folder.path = await mkdtemp(join(tmpdir(), 'agentchart-'))));
  afterAll(() => rm(folder.path, { recursive: true, force: true }));
  return folder;
}

/** Runs Chromium for a suite. Each page has its own storage, and a list of what went wrong in it. */
export function useChromium() {
  let browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath, args: ['--disable-quic'] })));
  afterAll(() => browser?.close());

  return async function open(url, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    onTestFinished(() => context.close());

    const page = await context.newPage();
    const problems = [];
    page.setDefaultTimeout(45_000);
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
    await context.route(
      ({ origin }) => origin !== new URL(url).origin,
      (route) => (problems.push(`Requested ${route.request().url()}`), route.abort()),
    );
    await page.goto(url);
    return { page, problems };
  };
}
