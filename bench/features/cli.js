import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import manifest from '../../package.json' with { type: 'json' };
import { measure } from '../measure.js';
import { load } from '../product.js';

export const description =
  'The command from its start to its exit, and the console showing one long answer on a pipe.';

const MAIN = fileURLToPath(new URL(`../../${manifest.bin.agentchart}`, import.meta.url));

const { createAgent } = await load('agentchart');
const { launchConsole } = await load('agentchart/console');
const { modelServer, scriptedModel } = await load('agentchart/testing');

/** Only the elapsed time counts, since the work is in a child. It gets no key, and a home of its own. */
async function node(args, expected) {
  const env = { PATH: process.env.PATH, HOME: process.cwd() };
  const { wallMs } = await measure(async () => {
    const running = promisify(execFile)(process.execPath, args, { env });
    running.child.stdin.end();
    assert.match((await running).stdout, expected);
  });
  return { wallMs };
}

async function oneAnswer() {
  const server = await modelServer(['Hello']);
  const time = await node([MAIN, '--model', 'test', '--base-url', server.url, '-p', 'Hi'], /^Hello/);
  await server.close();
  return time;
}

function showing(tokens) {
  return async () => {
    const text = 'word '.repeat(tokens);
    const agent = createAgent({ model: scriptedModel([text], { contextWindow: 1e8 }) });
    let shown = '';
    const output = new Writable({
      write(chunk, _encoding, done) {
        shown += chunk;
        done();
      },
    });

    const time = await measure(() => launchConsole(agent, { input: Readable.from(['Go\n']), output }));
    assert.ok(shown.includes(text));
    return time;
  };
}

export const cases = {
  'Node alone': () => node(['-p', '1'], /1/),
  '--help': () => node([MAIN, '--help'], /Usage/),
  '-p, one answer': oneAnswer,
  'The demonstration': () => node([MAIN], /now begins/),
  'Console, 10,000 tokens': showing(10_000),
  'Console, 100,000 tokens': showing(100_000),
};

export const targets = (results) => [
  {
    name: 'Elapsed, --help / Node alone',
    value: results['--help'].wallMs / results['Node alone'].wallMs,
    atMost: 3,
  },
  {
    name: 'CPU, 100,000 tokens / 10,000 tokens',
    value: results['Console, 100,000 tokens'].cpuMs / results['Console, 10,000 tokens'].cpuMs,
    atMost: 11,
  },
];
