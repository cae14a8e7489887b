import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { measure } from '../measure.js';
import { load } from '../product.js';

const SESSIONS = 500;
const TOKENS = 200;
const TOKEN_MS = 50;
const RAMP_MS = 2000;
const FILE = fileURLToPath(import.meta.url);

export const description = `${SESSIONS} sessions stream at once, each ${TOKENS} tokens at ${1000 / TOKEN_MS} a second \
over its own SSE connection, starting within ${RAMP_MS / 1000} seconds. Delay runs from the model's token to a client \
in another process. "bare" writes the same tokens with node:http alone.`;

/** Milliseconds on a clock that all processes of a machine share. */
const now = () => Number(process.hrtime.bigint()) / 1e6;

/** Says the time, a token at a time. */
async function tick(say) {
  let text = '';
  for (let index = 0; index < TOKENS; index++) {
    await sleep(TOKEN_MS);
    const token = `${now().toFixed(2)} `;
    text += token;
    say(token);
  }
  return text;
}

/** The clients. They fail unless every session gets every token. */
async function listenAll(url) {
  const delays = [];

  async function call(method, path, body) {
    const headers = { authorization: 'Bearer bench' };
    const [response] = await once(
      request(`${url}/api/sessions${path}`, { method, headers }).end(body),
      'response',
    );
    assert.ok(response.statusCode < 300, `${method} ${path} gave ${response.statusCode}`);
    return response;
  }

  function read(stream) {
    let rest = '';
    return new Promise((resolve, reject) => {
      stream.setEncoding('utf8').on('error', reject);
      stream.on('data', (chunk) => {
        const arrived = now();
        const lines = (rest + chunk).split('\n');
        rest = lines.pop();
        for (const line of lines.filter((each) => each.startsWith('data: '))) {
          const { type, content } = JSON.parse(line.slice(6));
          if (type === 'token') delays.push(arrived - Number(content));
          if (type === 'reply_end') resolve();
        }
      });
    });
  }

  const streams = [];
  for (let id = 0; id < SESSIONS; id++) {
    (await call('POST', '', JSON.stringify({ id: String(id) }))).resume();
    streams.push(await call('GET', `/${id}/events`));
  }
  await Promise.all(
    streams.map(async (stream, id) => {
      const reading = read(stream);
      await sleep((id * RAMP_MS) / SESSIONS);
      (await call('POST', `/${id}/messages`, '{"message":"Go"}')).resume();
      await reading;
    }),
  );

  assert.equal(delays.filter(Number.isFinite).length, SESSIONS * TOKENS, 'Tokens were lost or joined');
  delays.sort((a, b) => a - b);
  const percentile = (share) => delays[Math.floor(delays.length * share)];
  return { 'Delay p50 ms': percentile(0.5), 'Delay p99 ms': percentile(0.99) };
}

async function underLoad(url) {
  const idleMb = process.memoryUsage.rss() / 2 ** 20;
  let delays;
  const { cpuMs } = await measure(async () => {
    const clients = fork(FILE, [url], { execArgv: [] }).on('message', (figures) => (delays = figures));
    assert.deepEqual(await once(clients, 'close'), [0, null], 'The clients failed');
  });
  return { ...delays, cpuMs, 'Idle MB': idleMb, 'Peak MB': process.resourceUsage().maxRSS / 1024 };
}

async function bare() {
  const streams = new Map();
  const server = createServer(({ url }, response) => {
    const [id, action] = url.split('/').slice(3);
    if (action === 'events') return streams.set(id, response).get(id).flushHeaders();

    response.end();
    const write = (event) => streams.get(id).write(`data: ${JSON.stringify(event)}\n\n`);
    if (action)
      void tick((content) => write({ type: 'token', content })).then(() => write({ type: 'reply_end' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return underLoad(`http://127.0.0.1:${server.address().port}`);
}

async function served(store) {
  const [{ createAgent }, { serve }] = await Promise.all([load('agentchart'), load('agentchart/server')]);
  async function generate(_request, { stream }) {
    const text = await tick((token) => stream.text(token));
    const usage = { inputTokens: 1, outputTokens: TOKENS, cacheReadTokens: null, cacheCreationTokens: null };
    return { content: [{ type: 'text', text }], finish: 'stop', usage };
  }

  const model = { provider: 'bench', id: 'clock', contextWindow: 200_000, generate };
  return underLoad((await serve(createAgent({ model, store }), { token: 'bench' })).url);
}

export const cases = {
  bare,
  memory: () => served(),
  sqlite: async () => served((await load('agentchart/sqlite')).sqliteStore('agent.db')),
};

if (process.argv[1] === FILE) process.send(await listenAll(process.argv[2]), () => process.exit());
