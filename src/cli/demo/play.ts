import { mkdtemp, readFile, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import type { PendingRequest } from '../../core/requests.ts';
import type { Agent } from '../../session/agent.ts';
import type { Run } from '../../session/api.ts';
import { launchConsole } from '../console/index.ts';
import { PlainPage } from '../console/plain-page.ts';
import { cardOf, parseAnswer } from '../console/requests.ts';
import { Transcript } from '../console/transcript.ts';
import { EXIT, exitCodeOf, exitCodeOfStop } from '../exit.ts';
import type { Invocation } from '../flags.ts';
import { Host } from '../host.ts';
import { MODEL_ADVICE } from '../model.ts';
import { DEMO_MESSAGE } from './script.ts';
import { demoSetup } from './setup.ts';

const SESSION = 'demonstration';

const INTRODUCTION = `There is no model, so this is a scripted demonstration. Only the model's part is scripted: \
the engine, the tools, the approval and the restore are real, in a temporary folder, and no server is contacted.`;

const RESTORED = `The paused session was saved, and its agent and database were closed. \
A new agent has restored it from the SQLite file.`;

const REAL_MODEL = `A real model is one step away. ${MODEL_ADVICE}`;

/** Runs `work` with a new agent and a new connection to the store, and closes both. */
type Lifetime = <T>(work: (agent: Agent) => Promise<T>) => Promise<T>;

/** The person answers. The first agent is closed when the edit is waiting, and a second one asks about it. */
async function withPerson(lifetime: Lifetime, stop: AbortSignal): Promise<number> {
  const parked = new AbortController();
  await lifetime(async (agent) => {
    async function awaitApproval(): Promise<void> {
      for await (const event of agent.session(SESSION).events({ after: 0, signal: parked.signal })) {
        const waiting = event.type === 'paused' && 'pending' in event.outcome ? event.outcome.pending : [];
        if (waiting.some(({ kind }) => kind === 'approval')) parked.abort('parked');
      }
    }

    const watching = awaitApproval();
    const signal = AbortSignal.any([stop, parked.signal]);
    const banner = `${INTRODUCTION}\n${REAL_MODEL}`;
    await launchConsole(agent, { sessionId: SESSION, banner, message: DEMO_MESSAGE, signal });
    parked.abort();
    await watching;
  });

  if (parked.signal.reason === 'parked') {
    await lifetime((agent) =>
      launchConsole(agent, { sessionId: SESSION, banner: RESTORED, recap: 0, signal: stop }),
    );
  }
  return EXIT.done;
}

/** Nobody is there, so the demonstration gives the answers itself, each to a new agent. */
async function byItself(lifetime: Lifetime, directory: string): Promise<number> {
  const page = new PlainPage(process.stdout);
  const transcript = new Transcript(page);
  async function shown(run: Run): Run['result'] {
    for await (const event of run) transcript.take(event);
    return run.result;
  }

  function answer(agent: Agent, request: PendingRequest): Run {
    const typed = request.kind === 'question' ? '1' : 'yes';
    if (request.kind === 'approval') transcript.note(RESTORED);
    page.print(
      `${cardOf(request, page.style)}\n? ${typed}  (there is no terminal, so the demonstration answers)`,
    );
    return agent.session(SESSION).resume({ [request.id]: parseAnswer(request, typed) ?? { type: 'deny' } });
  }

  page.print(INTRODUCTION);
  let outcome = await lifetime((agent) => shown(agent.session(SESSION).send(DEMO_MESSAGE)));
  while ('pending' in outcome && outcome.pending[0]) {
    const request = outcome.pending[0];
    outcome = await lifetime((agent) => shown(answer(agent, request)));
  }

  const [line] = (await readFile(join(directory, 'shipping.js'), 'utf8')).split('\n');
  transcript.note(`On disk, shipping.js now begins: ${line}\n\n${REAL_MODEL}`);
  return exitCodeOf(outcome);
}

/** Plays the demonstration in a temporary folder, which it removes. Returns the exit code. */
export async function playDemonstration({ stop, inspect }: Invocation): Promise<number> {
  const start = process.cwd();
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'agentchart-demo-')));
  const directory = join(folder, 'shop');
  const attended = isatty(0) && isatty(1);

  try {
    const setup = await demoSetup(directory, { delayMs: attended ? 25 : 0 });
    const store = join(folder, 'sessions.db');
    const code = await Host.with({ store, inspect }, async (outer) => {
      const watched = { inspect: await outer.inspector() };
      const lifetime: Lifetime = (work) =>
        Host.with({ store }, async (host) =>
          work(await host.agent({ directory, flags: {} }, setup, watched)),
        );
      return attended ? withPerson(lifetime, stop) : byItself(lifetime, directory);
    });
    return stop.aborted ? exitCodeOfStop(stop) : code;
  } finally {
    process.chdir(start);
    await rm(folder, { recursive: true, force: true });
  }
}
