import { ReadStream } from 'node:tty';
import type { Paint, Style } from './style.ts';

/** How long input that is already on its way gets to arrive before a prompt appears. */
export const SETTLE_MS = 150;

/** Turns a terminal's own line editing off or on. A terminal that has hung up, or any other input, is left alone. */
export function setRaw(input: NodeJS.ReadableStream, raw: boolean): void {
  if (input instanceof ReadStream && !input.destroyed) input.setRawMode(raw);
}

/** Where a conversation is shown. All text must be inert already. */
export interface Page {
  readonly style: Style;
  /** Whole lines. It ends a stream. */
  print(text: string): void;
  /** Adds to running text. */
  stream(text: string, paint?: Paint): void;
  /** Takes back the running text, where that is possible. */
  discard(): void;
  /** Ends the running text's last line. */
  endStream(): void;
}

/** Something to be answered. */
export interface Prompt {
  /** Printed once, above the line for the answer. */
  card: string;
  label: string;
  /** Called once, with a line that was begun after the prompt appeared. */
  answer: (text: string) => void;
}

/** What the person does, apart from answering. */
export interface Listener {
  message: (text: string) => void;
  /** Ctrl+C. Returns false if there was nothing to interrupt. */
  interrupt: () => boolean;
  /** Ctrl+D, or the end of the input. */
  leave: () => void;
}

/** A page with a person, or a program, in front of it. */
export interface Screen extends Page {
  /** Whether input comes from a keyboard. */
  readonly interactive: boolean;
  /** Whether a prompt has appeared and is unanswered. */
  readonly asking: boolean;
  /** Lines that stay at the bottom, the first with a spinner. */
  status(lines: () => string[]): void;
  /** Replaces the prompt, or withdraws it. */
  ask(prompt: Prompt | undefined): void;
  close(): void;
}
