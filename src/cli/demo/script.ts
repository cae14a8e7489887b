import { describeContent, type Message, type ToolMessage } from '../../core/messages.ts';
import type { ModelRequest } from '../../core/model.ts';
import type { ScriptedTurn } from '../../testing/scripted-model.ts';
import { MODEL_ADVICE } from '../model.ts';

type Turn = Exclude<ScriptedTurn, string>;

/** The project that the demonstration works on. */
export const DEMO_FILES = {
  'shipping.js': `const FREE_FROM = 50;

export function shippingFor(total) {
  return total >= FREE_FROM ? 0 : 4.9;
}
`,
  'README.md': '# Corner shop\n\nOrders of 50 euros or more ship free.\n',
  'FAQ.md': '# Questions\n\nShipping takes two working days.\n',
};

/** The message with which the demonstration starts. */
export const DEMO_MESSAGE = 'Free shipping costs us too much. Raise the threshold.';

const CHECK = /^Check whether (\S+) names an amount/;

function call(name: string, input: unknown): Turn['calls'] {
  return [{ name, input }];
}

function said(message: Message | undefined): string {
  return message && message.role !== 'assistant' ? describeContent(message.content) : '';
}

function workerTurn(file: string, read: ToolMessage | undefined): Turn {
  if (!read) return { calls: call('Read', { file_path: file }) };
  const amount = /\d+ euros/.exec(said(read))?.[0];
  return { text: amount ? `${file} says ${amount}.` : `${file} names no amount.` };
}

/** The story, from the results that this reply has so far. It works whatever the threshold is by now. */
function storyTurn([read, asked, edited, checked]: ToolMessage[]): Turn {
  if (!read) {
    return {
      reasoning: 'The threshold should be in the shipping code. I will read that before changing anything.',
      text: 'Let me look at how shipping is priced.',
      calls: call('Read', { file_path: 'shipping.js' }),
    };
  }

  const old = Number(/FREE_FROM = (\d+)/.exec(said(read))?.[1]);
  if (!old) return { text: 'I could not find the threshold in shipping.js, so I changed nothing.' };
  if (!asked) {
    const choices = [`${old + 10} euros`, `${old + 25} euros`];
    return {
      text: `Shipping is free from ${old} euros.`,
      calls: call('AskUser', { question: 'What should the new threshold be?', choices }),
    };
  }

  const wanted = (asked.status === 'success' && Number(/\d{1,6}/.exec(said(asked))?.[0])) || old + 10;
  if (wanted === old) return { text: `It is ${old} euros already, so I changed nothing.` };
  if (!edited) {
    const input = { old_string: `FREE_FROM = ${old};`, new_string: `FREE_FROM = ${wanted};` };
    return {
      reasoning: 'One constant holds it, so one line has to change.',
      calls: call('Edit', { file_path: 'shipping.js', ...input }),
    };
  }

  if (edited.status !== 'success') return { text: 'The edit was not made, so shipping.js is as it was.' };
  if (!checked) {
    const subtasks = ['README.md', 'FAQ.md'].map((file) => ({
      subtask: `Check whether ${file} names an amount for free shipping.`,
      summary: `Check ${file}`,
    }));
    return {
      text: 'That is changed. Two workers will check whether the documents still agree.',
      calls: call('SpawnWorkers', { subtasks }),
    };
  }

  const findings = said(checked).match(/^\S+\.md .*/gm) ?? ['The workers did not finish.'];
  return { text: `Shipping is now free from ${wanted} euros. ${findings.join(' ')}` };
}

function turnFor({ messages, tools }: ModelRequest): Turn {
  if (tools.length === 0)
    return { text: 'The person asked for a higher free-shipping threshold in shipping.js.' };

  const start = messages.findLastIndex((message) => message.role === 'user' && !message.hint);
  const results = messages.slice(start).filter((message) => message.role === 'tool');
  const prompt = said(messages[start]);
  const file = CHECK.exec(prompt)?.[1];
  if (file) return workerTurn(file, results[0]);
  if (start === 0 || /again|threshold/i.test(prompt)) return storyTurn(results);

  const truth = 'I am a script, so I cannot answer that. Say "again" to replay the demonstration.';
  return { text: `${truth}\n\nA real model can. ${MODEL_ADVICE}` };
}

/** The demonstration's script. It is a function of the request alone, so it survives restarts and serves any session. */
export function demoScript(request: ModelRequest): Turn {
  const turn = turnFor(request);
  const tokensIn = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);
  return { ...turn, usage: { inputTokens: tokensIn(request), outputTokens: tokensIn(turn) } };
}
