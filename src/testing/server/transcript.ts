import { isRecord } from '../../core/json.ts';
import type { AssistantMessage, ContentBlock, Message } from '../../core/messages.ts';
import type { ToolSpec } from '../../core/model.ts';
import { Rejection, type Exchange, type Wire } from './wire.ts';

const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 4;
const TOKENS_PER_IMAGE = 1000;

/** Collects what a wire decodes, as the engine's messages. */
export class Transcript {
  readonly messages: Message[] = [];
  readonly #toolOfCall = new Map<string, string>();

  user(content: ContentBlock[]): void {
    this.messages.push({ id: this.#nextId(), role: 'user', content });
  }

  assistant(content: AssistantMessage['content']): void {
    for (const block of content) if (block.type === 'tool_call') this.#toolOfCall.set(block.id, block.name);
    this.messages.push({ id: this.#nextId(), role: 'assistant', content });
  }

  /** For a wire on which one response is several entries. */
  continueAssistant(content: AssistantMessage['content']): void {
    const last = this.messages.at(-1);
    if (last?.role !== 'assistant') return this.assistant(content);

    this.messages.pop();
    this.assistant([...last.content, ...content]);
  }

  result(toolCallId: string, content: ContentBlock[], isError = false): void {
    const tool = this.#toolOfCall.get(toolCallId) ?? '';
    const status = isError ? 'error' : 'success';
    this.messages.push({ id: this.#nextId(), role: 'tool', toolCallId, tool, status, content });
  }

  #nextId(): string {
    return `message_${this.messages.length}`;
  }
}

function checkPattern(what: string, value: string, pattern: RegExp): void {
  if (!pattern.test(value)) throw new Rejection(`The ${what} '${value}' does not match ${pattern.source}`);
}

function checkTools(tools: readonly ToolSpec[], wire: Wire): void {
  const names = new Set<string>();
  for (const { name, parameters } of tools) {
    checkPattern('tool name', name, wire.toolNamePattern);
    if (names.has(name)) throw new Rejection(`Tool names must be unique: '${name}'`);
    names.add(name);

    const union = ['anyOf', 'oneOf', 'allOf'].find((keyword) => keyword in parameters);
    if (union) throw new Rejection(`The schema of '${name}' must not have '${union}' at the top level`);
    if (parameters.type !== 'object') throw new Rejection(`The schema of '${name}' must have type 'object'`);
  }
}

function checkContent({ role, content }: Message): void {
  if (role !== 'tool' && content.length === 0) throw new Rejection(`A ${role} message has empty content`);
  if (content.some((block) => block.type === 'text' && block.text.trim() === '')) {
    throw new Rejection(`A ${role} message has an empty text block`);
  }
}

function checkPairing(messages: readonly Message[], wire: Wire): void {
  const seen = new Set<string>();
  const open = new Set<string>();

  function requireAnswered(): void {
    if (open.size === 0) return;
    throw new Rejection(`Tool calls were found without results immediately after: ${[...open].join(', ')}`);
  }

  for (const message of messages) {
    if (message.role === 'tool') {
      if (open.delete(message.toolCallId)) continue;
      throw new Rejection(`The tool result for '${message.toolCallId}' answers no open call`);
    }

    requireAnswered();
    for (const block of message.content) {
      if (block.type !== 'tool_call') continue;
      checkPattern('call id', block.id, wire.callIdPattern);
      checkPattern('tool name', block.name, wire.toolNamePattern);
      if (seen.has(block.id)) throw new Rejection(`Call ids must be unique: '${block.id}'`);
      seen.add(block.id);
      open.add(block.id);
    }
  }
  requireAnswered();
}

/** The rules that every wire shares. */
export function checkRequest({ messages, tools, toolChoice }: Exchange['request'], wire: Wire): void {
  if (messages.length === 0) throw new Rejection('At least one message is required');
  if (typeof toolChoice === 'object' && !tools.some(({ name }) => name === toolChoice.name)) {
    throw new Rejection(`tool_choice names '${toolChoice.name}', which is not among the tools`);
  }

  checkTools(tools, wire);
  messages.forEach(checkContent);
  checkPairing(messages, wire);
}

/** The arguments of a call that is sent back as text. */
export function parseArguments(text: string): Record<string, unknown> {
  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch {
    throw new Rejection("A call's arguments are not valid JSON");
  }
  if (!isRecord(input)) throw new Rejection("A call's arguments are not a JSON object");
  return input;
}

/** About what a provider would count for some text. */
export function tokensIn(text: string): number {
  return Math.ceil(text.length / CHARACTERS_PER_TOKEN);
}

/** About what a provider would count for a prompt. */
export function promptTokens({ instructions, messages, tools }: Exchange['request']): number {
  let tokens = tokensIn(instructions) + messages.length * TOKENS_PER_MESSAGE;
  for (const tool of tools) tokens += tokensIn(JSON.stringify(tool));

  for (const message of messages) {
    for (const block of message.content) {
      if (block.type === 'image') tokens += TOKENS_PER_IMAGE;
      else
        tokens += tokensIn(
          block.type === 'tool_call' ? block.name + JSON.stringify(block.input) : block.text,
        );
    }
  }
  return tokens;
}
