import { z } from 'zod';
import { parseOrThrow } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import type { Message } from '../../core/messages.ts';
import type { Outcome } from '../../core/outcome.ts';
import type { Agent } from '../../session/agent.ts';
import { stopped } from '../exit.ts';
import { divertTelling } from '../output.ts';
import { Conversation } from './conversation.ts';
import { screenFor, type Streams } from './open-screen.ts';
import { describeMode } from './slash.ts';

/** The options of `launchConsole`. */
export interface ConsoleOptions extends Streams {
  /** The session to continue or create. A new one by default. */
  sessionId?: string;
  /** Sent first, as if it had been typed. */
  message?: string;
  /** Shown at the top. */
  banner?: string;
  /** Shows only the model's words, requests and errors. */
  quiet?: boolean;
  /** How many stored messages a continued session starts by showing. 6 by default. */
  recap?: number;
  /** Closes the console at once. A reply that is running goes on. */
  signal?: AbortSignal;
}

/** How a console ended. */
export interface ConsoleResult {
  sessionId: string;
  /** Where the session last stopped. Undefined if nothing ran and nothing is waiting. */
  outcome: Outcome | undefined;
}

const UNFINISHED =
  'The last reply is unfinished. It goes on here in a few seconds, unless another process is still at it.';

function stream(method: string): z.ZodType {
  return z.custom((value) => isRecord(value) && typeof value[method] === 'function', 'expected a stream');
}

const optionsSchema = z
  .strictObject({
    sessionId: z.string(),
    message: z.string(),
    banner: z.string(),
    quiet: z.boolean(),
    recap: z.int().nonnegative(),
    signal: z.instanceof(AbortSignal),
    input: stream('read'),
    output: stream('write'),
  })
  .partial();

/** The last `count` messages, and further back to the call of any result among them. */
function recent(messages: Message[], count: number): Message[] {
  let from = Math.max(0, messages.length - count);
  while (messages[from]?.role === 'tool') from--;
  return messages.slice(from);
}

/** Talks to an agent in the terminal until the person leaves. The agent and its store stay open. */
export async function launchConsole(
  agent: Pick<Agent, 'session'>,
  options: ConsoleOptions = {},
): Promise<ConsoleResult> {
  parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid console options');
  const { message, banner, recap = 6, signal } = options;
  const session = agent.session(options.sessionId);
  const [open, summary, messages] = await Promise.all([
    screenFor(options),
    session.summary(),
    session.messages(),
  ]);

  const events = session.events({ after: summary.position })[Symbol.asyncIterator]();
  const conversation = new Conversation(session, open, options);
  const { transcript, screen } = conversation;
  const restoreTelling = divertTelling((text) => transcript.note(text, 'yellow'));

  async function relay(): Promise<undefined> {
    for await (const event of { [Symbol.asyncIterator]: () => events }) conversation.take(event);
  }

  try {
    if (banner) transcript.note(banner);
    if (summary.mode !== 'default') transcript.note(describeMode(summary.mode), 'yellow');
    transcript.replay(recent(messages, recap));
    if (summary.status === 'running') transcript.note(UNFINISHED, 'yellow');

    const endings = [relay(), conversation.over, ...(signal ? [stopped(signal).then(() => undefined)] : [])];
    conversation.continueFrom(summary);
    if (message) conversation.say(message);
    return { sessionId: session.id, outcome: await Promise.race(endings) };
  } finally {
    await events.return?.();
    restoreTelling();
    screen.close();
  }
}
