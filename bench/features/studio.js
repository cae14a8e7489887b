import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chromium } from '../../node_modules/playwright-core/index.mjs';
import { measure } from '../measure.js';
import { load, z } from '../product.js';

export const description =
  'A long session: folding its events, and using it in the studio in the Chromium on PATH. Frames are 95th percentiles, of which 16.7 ms is the best possible. CPU is the mean for one frame, on the main thread of the page.';

const TOKENS = 100_000;
const FRAMES = 180;
const ANSWER = 'The **total** is rounded in `total.js`:\n\n- once for each item\n- once for the order';

/** A session that shows `count` messages: in turn a question, a call and an answer. */
async function longSession(count) {
  const { createAgent, textOf } = await load('agentchart');
  const { scriptedModel } = await load('agentchart/testing');

  const options = { contextWindow: 100_000_000 };
  const quick = scriptedModel(
    ({ messages }) => (messages.at(-1).role === 'tool' ? ANSWER : { calls: [{ name: 'look' }] }),
    options,
  );
  const paced = scriptedModel(() => ({ text: `${ANSWER}\n\n`.repeat(500), hang: true }), { delayMs: 2 });
  const generate = (request, stream) =>
    (textOf(request.messages.at(-1).content) === 'Stream' ? paced : quick).generate(request, stream);
  const look = {
    description: 'Looks',
    inputSchema: z.object({}),
    readOnly: true,
    execute: () => 'x'.repeat(1000),
  };

  const agent = createAgent({ model: { ...quick, generate }, tools: { look } });
  const session = agent.session('long');
  for (let shown = 0; shown < count; shown += 3) {
    await session.send(`Question ${shown}`).result;
    quick.requests.length = 0;
  }
  return { agent, session };
}

async function folding(session, count) {
  const { emptyView, reduceEvents } = await load('agentchart');
  const events = await session.history();

  let view;
  const fold = await measure(async () => (view = reduceEvents(emptyView, events)));
  assert.ok(view.messages.length >= count);

  const token = { ...events.at(-1), durable: undefined, seq: view.seq + 1, type: 'token', content: 'word ' };
  const stream = await measure(async () => {
    for (let index = 0; index < TOKENS; index++) view = reduceEvents(view, token);
  });
  assert.equal(view.draft.text.length, TOKENS * token.content.length);
  return { 'Fold ms': fold.cpuMs, 'Token ns': (stream.cpuMs * 1e6) / TOKENS };
}

/** Runs in the page: does one thing in each frame, and times the frames. */
async function timeFrames({ action, frames }) {
  const scroller = document.querySelector('[data-virtuoso-scroller]');
  const times = [];
  for (let before = await new Promise(requestAnimationFrame); times.length < frames;) {
    if (action === 'Scrub') dispatchEvent(new KeyboardEvent('keydown', { key: '[' }));
    if (action === 'Scroll') {
      scroller.dispatchEvent(new WheelEvent('wheel', { bubbles: true }));
      scroller.scrollTop -= 60;
    }
    const now = await new Promise(requestAnimationFrame);
    times.push(now - before);
    before = now;
  }
  return times.sort((a, b) => a - b)[Math.floor(frames * 0.95)];
}

/** Returns a function that gives an action's frame time, and the page's own CPU time for each frame. */
async function frameMeter(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  async function busyMs() {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return metrics.find(({ name }) => name === 'TaskDuration').value * 1000;
  }

  return async (action) => {
    const before = await busyMs();
    const frameMs = await page.evaluate(timeFrames, { action, frames: FRAMES });
    return { [`${action} frame ms`]: frameMs, [`${action} CPU ms`]: ((await busyMs()) - before) / FRAMES };
  };
}

async function using(agent, session) {
  const { serve } = await load('agentchart/server');
  const server = await serve(agent);
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });

  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const frames = await frameMeter(page);

    const open = await measure(async () => {
      await page.goto(`${server.studioUrl}&session=${session.id}`);
      await page.locator('article').last().waitFor();
    });
    const scrolling = await frames('Scroll');
    await page.locator('.to-end').waitFor();
    const scrubbing = await frames('Scrub');
    await page.getByRole('button', { name: 'Return to live' }).click();

    session.send('Stream');
    await page.locator('[aria-busy] .prose').waitFor();
    const streaming = await frames('Stream');
    return { 'Open ms': open.wallMs, ...scrolling, ...scrubbing, ...streaming };
  } finally {
    await Promise.all([browser.close(), server.close(), agent.close()]);
  }
}

function showing(count) {
  return async () => {
    const { agent, session } = await longSession(count);
    return { ...(await folding(session, count)), ...(await using(agent, session)) };
  };
}

export const cases = { '500 messages': showing(500), '5,000 messages': showing(5000) };

export const targets = ({ '500 messages': small, '5,000 messages': large }) => [
  { name: 'Fold, 5,000 / 500 messages', value: large['Fold ms'] / small['Fold ms'], atMost: 12 },
  { name: 'Token, 5,000 / 500 messages', value: large['Token ns'] / small['Token ns'], atMost: 2 },
  { name: 'Stream frame at 5,000 messages, ms', value: large['Stream frame ms'], atMost: 34 },
];
