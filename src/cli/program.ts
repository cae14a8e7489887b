import { createRequire } from 'node:module';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import type { PermissionMode } from '../core/permission.ts';
import type { SessionStatus } from '../core/store.ts';
import { exitCodeOfStop, stopped } from './exit.ts';
import type { Invocation } from './flags.ts';
import { expandPath } from './places.ts';

// Written out, since importing their schemas would make `--help` wait for zod.
const MODES: PermissionMode[] = ['default', 'accept_edits', 'explore', 'dont_ask', 'bypass'];
const STATUSES: SessionStatus[] = ['idle', 'running', 'asking', 'submitted', 'done', 'interrupted', 'failed'];

const EXAMPLES = `
Examples:
  agentchart                               talk to the coding agent in this folder
  agentchart --model ollama/qwen3          the same, on a model of your choice
  git diff | agentchart -p "Review this"   one answer, for a script
  agentchart --continue                    go on where you left off

With no key and no model, it plays a scripted demonstration.`;

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

function storeOptions(command: Command): Command {
  return command
    .option('--store <where>', 'a SQLite file or a postgres:// URL')
    .option('--agent <module>', 'use the agent that a module exports by default');
}

function agentOptions(command: Command): Command {
  return storeOptions(command)
    .option('-m, --model <provider/id>', 'by default, that of the provider whose key is set')
    .option('--base-url <url>', "the model's server")
    .addOption(new Option('--mode <mode>', 'what happens to calls that no rule covers').choices(MODES))
    .option('--allow <rule>', 'allow matching calls, such as "Bash(npm test:*)"', collect)
    .option('--ask <rule>', 'always ask before matching calls', collect)
    .option('--deny <rule>', 'deny matching calls, in every mode', collect)
    .option('--sandbox', "confine commands' writes and network")
    .option('--no-sandbox', 'do not, whatever the session or the settings say')
    .option('--mcp-config <file>', 'a JSON file with mcpServers', (file, earlier?: string[]) =>
      collect(expandPath(file), earlier),
    )
    .option('--inspect', 'watch the run in the Stately inspector');
}

function runOptions(command: Command): Command {
  return agentOptions(command).option('--json', 'print every event as a line of JSON, without the console');
}

function consoleOptions(command: Command): Command {
  return runOptions(command)
    .option('-p, --print', 'print one answer and exit, without the console')
    .option('-q, --quiet', 'show no reasoning, calls or usage');
}

const HERE = ['--here', 'move the session to the current folder'] as const;

/** The command line's grammar. A command's code is loaded only when it runs, and gives `finish` its exit code. */
export function createProgram(stop: AbortSignal, finish: (code: number | void) => void): Command {
  const { version } = createRequire(import.meta.url)('agentchart/package.json') as { version: string };
  const program = new Command('agentchart').version(version).enablePositionalOptions().exitOverride();
  program.configureOutput({ outputError() {} });
  program.configureHelp({
    subcommandTerm: (sub) => `${sub.name()} ${sub.usage()}`.replace(' [options]', ''),
  });

  /** Commander has checked the flags against the declarations below, which `Own` repeats. */
  function given<Own>(command: Command): Invocation<Own> {
    return { ...command.optsWithGlobals(), stop } as Invocation<Own>;
  }

  function add(signature: string, description: string, options: (command: Command) => Command): Command {
    return options(program.command(signature).description(description));
  }

  /** These commands have nothing to wind down, so a signal ends them wherever they are. */
  async function stored(
    run: (commands: typeof import('./commands/sessions.ts')) => Promise<void>,
  ): Promise<void> {
    await Promise.race([import('./commands/sessions.ts').then(run), stopped(stop)]);
    if (stop.aborted) finish(exitCodeOfStop(stop));
  }

  const talk = (): Promise<typeof import('./commands/talk.ts')> => import('./commands/talk.ts');
  const answer = (): Promise<typeof import('./commands/answer.ts')> => import('./commands/answer.ts');

  const services = (): Promise<typeof import('./commands/services.ts')> => import('./commands/services.ts');

  consoleOptions(program)
    .description('A coding agent that can pause anywhere and go on in any process.')
    .argument('[message...]', 'the first message')
    .option('-c, --continue', "go on with this folder's latest session")
    .addHelpText('after', EXAMPLES)
    .helpCommand(true)
    .action(async (words: string[], { print, json }, command: Command) => {
      // A first message is one quoted argument with a space in it. Anything else may be a misspelt command.
      if (!print && !json && /^\S+$/.test(words[0] ?? '')) {
        const names = program.commands.map((each) => each.name()).join(', ');
        command.error(`unknown command '${words[0]}'. Put a message in quotes, or use one of ${names}.`);
      }
      finish(await (await talk()).chat(words, given(command)));
    });

  add('resume <session> [message...]', 'go on with a session, in its own folder', consoleOptions)
    .option(...HERE)
    .action(async (id, words, _, command) => finish(await (await talk()).resume(id, words, given(command))));

  add('approve <session> [requests...]', 'approve a waiting call, and run on', runOptions)
    .option('--all', 'every waiting approval')
    .option('--always', 'allow such calls for the rest of the session')
    .option(...HERE)
    .action(async (id, ids, _, command) => finish(await (await answer()).approve(id, ids, given(command))));

  add('deny <session> [requests...]', 'deny a waiting call, and run on', runOptions)
    .option('--all', 'every waiting request')
    .option('--reason <text>', 'what to tell the model')
    .option(...HERE)
    .action(async (id, ids, _, command) => finish(await (await answer()).deny(id, ids, given(command))));

  add('sessions', 'list sessions, latest first', storeOptions)
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--limit <count>', 'how many to list', wholeNumber(1, 100_000), 20)
    .option('--json', 'print a line of JSON for each')
    .action((_, command) => stored((commands) => commands.sessions(given(command))));

  add('show <session>', 'print a conversation and what is waiting', storeOptions)
    .option('--ids', "list the messages' ids, for fork --at")
    .option('--json', 'print it as JSON')
    .action((id, _, command) => stored((commands) => commands.show(id, given(command))));

  add('fork <session>', 'copy a conversation to a new session', storeOptions)
    .option('--at <message>', 'the last message to copy')
    .option('--id <id>', "the new session's id")
    .action((id, _, command) => stored((commands) => commands.fork(id, given(command))));

  add('export <session> [file]', "write a session's journal as JSON", storeOptions).action(
    (id, file, _, command) => stored((commands) => commands.exportSession(id, file, given(command))),
  );

  add('import <file>', 'store an exported session ("-" for standard input)', storeOptions).action(
    (file, _, command) => stored((commands) => commands.importSession(file, given(command))),
  );

  add('delete <session>', 'remove a session for good', storeOptions).action((id, _, command) =>
    stored((commands) => commands.deleteSession(id, given(command))),
  );

  add('serve', 'run the HTTP API and the studio', agentOptions)
    .option('--port <port>', 'with 0, any free one', wholeNumber(0, 65_535), 4747)
    .option('--host <address>', 'where to listen', '127.0.0.1')
    .option('--allow-host <name>', 'a host name to answer to', collect)
    .option('--token <token>', 'by default AGENTCHART_TOKEN, or else a new one')
    .option('--open', 'open the studio in a browser')
    .option('--demo', 'serve the scripted demonstration even if there is a model')
    .option('--workers', 'leave all running to "agentchart worker"')
    .action(async (_, command) => (await services()).serve(given(command)));

  add('worker', "run a PostgreSQL store's sessions", agentOptions)
    .option('--concurrency <count>', 'how many sessions run at once', wholeNumber(1, 100_000), 100)
    .action(async (_, command) => (await services()).worker(given(command)));

  program
    .command('chart')
    .description('print a statechart as Mermaid')
    .addArgument(new Argument('[name]').choices(['agent', 'tool-call', 'model-call']).default('agent'))
    .option('--json', 'as JSON instead')
    .action(async (name, _, command) => (await import('./commands/chart.ts')).chart(name, given(command)));

  program
    .command('trust')
    .description("agree to this project's settings")
    .action(async () => (await import('./commands/trust.ts')).trust());

  return program;
}
