import { type Command, type MessageInput, messageInputSchema } from '../core/commands.ts';
import { AgentError, errorInfo, parseOrThrow } from '../core/errors.ts';
import { nestsTooDeeply } from '../core/json.ts';
import { type ContentBlock, textOf, toBlocks } from '../core/messages.ts';
import type { Answer, Answers } from '../core/requests.ts';
import { validate } from '../core/schema.ts';
import { openRequests } from '../journal/admit.ts';
import type { Runtime } from './runtime.ts';

/** What a person wrote, after the `message` hooks. A hook that throws refuses the command. */
async function screen({ engine, state, context }: Runtime, message: MessageInput): Promise<ContentBlock[]> {
  let blocks = toBlocks(message);
  try {
    for (const { message: hook } of engine.profile.middleware) {
      const passed = hook ? await hook(blocks, { sessionId: state.sessionId, context }) : blocks;
      blocks = toBlocks(
        parseOrThrow(messageInputSchema, passed, 'invalid_config', 'A message hook returned no message'),
      );
    }
  } catch (cause) {
    const { code, message: reason } = errorInfo(cause, 'invalid_input');
    throw new AgentError(code, reason, { cause });
  }
  return blocks;
}

async function screenText(runtime: Runtime, text: string): Promise<string> {
  return text.trim() ? textOf(await screen(runtime, text)) : text;
}

async function checkEdit(runtime: Runtime, id: string, input: unknown): Promise<void> {
  const open = openRequests(runtime.state).get(id);
  const tool = open && (await (await runtime.load(open.key)).catalog()).tools.get(open.call.tool);
  if (!tool) return;

  const { problem } = nestsTooDeeply(input)
    ? { problem: 'it is nested too deeply' }
    : await validate(tool.inputSchema, input);
  if (problem)
    throw new AgentError('invalid_answer', `The edited input for "${open.call.tool}" is invalid: ${problem}`);
}

async function vetAnswer(runtime: Runtime, id: string, answer: Answer): Promise<Answer> {
  if (answer.type === 'approve' && answer.input !== undefined) await checkEdit(runtime, id, answer.input);
  if (answer.type === 'answer') return { ...answer, text: await screenText(runtime, answer.text) };
  if (answer.type === 'deny' && answer.reason)
    return { ...answer, reason: await screenText(runtime, answer.reason) };
  return answer;
}

async function vetAnswers(runtime: Runtime, answers: Answers): Promise<Command> {
  const vetted: [string, Answer][] = [];
  for (const [id, answer] of Object.entries(answers)) vetted.push([id, await vetAnswer(runtime, id, answer)]);
  return { type: 'resume', answers: Object.fromEntries(vetted) };
}

/** The command as it may be admitted, or a rejection that refuses it. Undefined if there is nothing to vet. */
export function vet(runtime: Runtime, command: Command): Promise<Command> | undefined {
  if (command.type === 'resume') return command.answers && vetAnswers(runtime, command.answers);
  if (!runtime.engine.profile.middleware.some(({ message }) => message)) return undefined;

  if ('message' in command)
    return screen(runtime, command.message).then((message) => ({ ...command, message }));
  if ('text' in command) return screenText(runtime, command.text).then((text) => ({ ...command, text }));
  return undefined;
}
