import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { textOf } from 'agentchart';
import { modelServer } from 'agentchart/testing';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const COMMAND = [
  process.execPath,
  '--import',
  import.meta.resolve('tsx'),
  join(ROOT, 'src/cli/main.ts'),
];

/** How long `expect.poll` waits. Only a failing test takes that long. */
export const PATIENCE = { timeout: 40_000, interval: 25 };

/** A model that calls what a message spells out, as in `Write {"file_path": …}`, and repeats the results. */
export function obedient({ messages }) {
  const last = messages.at(-1);
  const said = textOf(last.content);
  const usage = { inputTokens: 1200, outputTokens: 34 };
  if (last.role === 'tool') return { text: `The tool said: ${said}`, usage };
  if (said === 'hang') return { text: 'Half an answer', hang: true };

  const calls = [...said.matchAll(/^(\w+) (\{.*\})$/gm)].map(([, name, json]) => ({ name, arguments: json }));
  return calls.length > 0 ? { calls, usage } : { text: `You said: ${said}`, usage };
}

/** The message that makes `obedient` write a file. */
export function writing(file, content = 'hello') {
  return `Write ${JSON.stringify({ file_path: file, content })}`;
}

/** A home folder, a project and another folder, with an environment that holds no key and no URL. */
export function machine() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'agentchart-cli-')));
  const [home, project, elsewhere] = ['home', 'project', 'elsewhere'].map((name) => join(root, name));
  for (const folder of [home, project, elsewhere]) mkdirSync(folder);
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const env = { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8' };

  /** `under` is a program that starts the command. */
  function run(args, { under = [], ...options } = {}) {
    const [program, ...words] = [...under, ...COMMAND, ...args];
    const child = execa(program, words, {
      cwd: project,
      reject: false,
      extendEnv: false,
      ...(options.input === undefined && { stdin: 'ignore' }),
      ...options,
      env: { ...env, ...options.env },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  }

  function put(path, content) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      path,
      typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
    );
    return path;
  }

  const read = (name) => readFileSync(join(project, name), 'utf8');
  return { root, home, project, elsewhere, env, run, put, read };
}

/** A loopback model server, and the flags that name it. */
export async function served(script = obedient, options = {}) {
  const server = await modelServer(script, options);
  onTestFinished(() => server.close());
  return { server, flags: ['--model', 'test-model', '--base-url', server.url] };
}

/** A function that returns all that a stream has said so far. */
export function recorded(stream) {
  let text = '';
  stream.on('data', (chunk) => (text += chunk));
  return () => text;
}
