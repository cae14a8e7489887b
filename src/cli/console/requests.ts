import { type Answer, type PendingRequest, workerName } from '../../core/requests.ts';
import { asksWhileRunning } from '../../journal/fold-calls.ts';
import { openCalls } from '../../journal/views.ts';
import type { Session } from '../../session/api.ts';
import { inert, inertJson, inertLine } from '../inert.ts';
import type { Style } from './style.ts';

/** The engine's mark in a command that it has shortened. */
const SHORTENED = /\[… \d+ characters omitted/;

function linesOf(text: string): string[] {
  return text ? inert(text).replace(/\n$/, '').split('\n') : [];
}

function diffLines(diff: string, { bold, cyan, green, red }: Style): string[] {
  let inHunk = false;
  return linesOf(diff).map((line) => {
    inHunk ||= line.startsWith('@@');
    if (!inHunk) return bold(line);
    if (line.startsWith('@@')) return cyan(line);
    if (line.startsWith('+')) return green(line);
    return line.startsWith('-') ? red(line) : line;
  });
}

function titleOf({ kind, tool, path }: PendingRequest): string {
  const titles = {
    approval: `${tool} needs approval`,
    question: 'Question',
    external: `${tool} waits for a result from outside`,
    uncertain: `${tool} may or may not have run`,
  };
  return inertLine(path.length > 0 ? `${workerName(path)}: ${titles[kind]}` : titles[kind]);
}

function bodyOf(request: PendingRequest, style: Style): string[] {
  const { kind, command, description, headsUp, diff = '', rules, choices, input } = request;
  if (kind === 'question') {
    const numbered = choices.map((choice, index) => `  ${style.cyan(`${index + 1}`)}  ${inertLine(choice)}`);
    return [...linesOf(description), ...numbered];
  }

  // A diff says all that the bare input would. Nothing that is left out of either is approved unseen.
  const action = diff && command.startsWith(`${request.tool} {`) ? '' : command;
  return [
    ...linesOf(SHORTENED.test(diff + action) ? inertJson(input, 2) : ''),
    ...diffLines(diff, style),
    ...(diff ? [''] : []),
    ...linesOf(action).map(style.bold),
    ...linesOf(description).slice(0, 5).map(style.dim),
    ...linesOf(headsUp && `Heads up: ${headsUp}`).map(style.yellow),
    ...linesOf(rules.length > 0 ? `Always would allow, in this session: ${rules.join(', ')}` : '').map(
      style.dim,
    ),
  ];
}

/** A request in full. Every line has the card's edge, so that none of its text can pass for the console's. */
export function cardOf(request: PendingRequest, style: Style, note = ''): string {
  const { bold, dim, yellow } = style;
  return [
    '',
    `${yellow('╭')} ${bold(titleOf(request))}${note && dim(`  ${note}`)}`,
    ...bodyOf(request, style).map((line) => `${yellow('│')} ${line}`),
    yellow('╰'),
  ].join('\n');
}

/** The answers that a request takes, in a line. */
export function labelOf({ kind, rules, choices }: PendingRequest): string {
  switch (kind) {
    case 'approval':
      return `Allow it? [y]es, [n]o and a reason${rules.length > 0 ? ', [a]lways' : ''}`;
    case 'question':
      return `${choices.length > 0 ? 'A number, or your own answer' : 'Your answer'} (/skip declines)`;
    case 'external':
      return '"result TEXT", "error TEXT" or "no"';
    case 'uncertain':
      return '"again" runs it again, "result TEXT" says what happened, "no" leaves it unknown';
  }
}

function answerToQuestion({ choices }: PendingRequest, text: string): Answer {
  if (text === '/skip') return { type: 'deny' };
  // Where the choices are numbers themselves, one that is typed in full means itself.
  const picked = /^\d+$/.test(text) && !choices.includes(text) ? choices[Number(text) - 1] : undefined;
  return { type: 'answer', text: picked ?? text };
}

/** What a typed line says to a request, if anything. Only a yes with nothing after it approves. */
export function parseAnswer(request: PendingRequest, typed: string): Answer | undefined {
  const { kind, rules } = request;
  const text = typed.trim();
  if (kind === 'question') return answerToQuestion(request, text);

  const [, first = '', rest = ''] = /^([a-z]+)(?:[,:]?\s+(.*))?$/is.exec(text) ?? [];
  const word = first.toLowerCase();
  if (word === 'n' || word === 'no') return { type: 'deny', reason: rest || undefined };

  if (kind === 'approval') {
    if (rest) return undefined;
    if (word === 'y' || word === 'yes') return { type: 'approve' };
    const always = (word === 'a' || word === 'always') && rules.length > 0;
    return always ? { type: 'approve', remember: true } : undefined;
  }

  if (rest && (word === 'result' || word === 'error')) {
    return { type: 'result', output: rest, isError: word === 'error' };
  }
  return kind === 'uncertain' && word === 'again' && !rest ? { type: 'approve' } : undefined;
}

/** Declines a question if a running tool asked it. Such a question cannot be parked for someone to answer later. */
export async function declineIfHeld(session: Session, { id, kind }: PendingRequest): Promise<void> {
  if (kind !== 'question') return;
  const calls = openCalls(await session.snapshot());
  if (!calls.some(({ call }) => call.request?.id === id && asksWhileRunning(call))) return;
  await session.resume({ [id]: { type: 'deny' } }).accepted;
}
