import { emitKeypressEvents, type Key } from 'node:readline';
import stringWidth from 'string-width';
import { inert } from '../inert.ts';
import { LineEditor } from './line-editor.ts';
import { type Listener, type Prompt, type Screen, setRaw, SETTLE_MS } from './screen.ts';
import { type Footer, TerminalPage, wrap } from './terminal-page.ts';

/** A prompt waits for this much quiet while a message is being typed. */
const TYPING_PAUSE_MS = 1200;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPIN_MS = 100;
const MARK_PASTES = '\x1b[?2004h';
const STOP_MARKING_PASTES = '\x1b[?2004l';

/** A screen with a keyboard. A message and an answer are typed on separate lines, so neither becomes the other. */
export class TerminalScreen extends TerminalPage implements Screen {
  readonly interactive = true;
  readonly #input: NodeJS.ReadStream;
  readonly #output: NodeJS.WriteStream;
  readonly #listener: Listener;
  readonly #draft = new LineEditor((text) => this.#listener.message(text));
  readonly #reply = new LineEditor((text) => this.#answered(text));
  readonly #spinner = setInterval(() => this.#spin(), SPIN_MS);

  #status: () => string[] = () => [];
  #coming: Prompt | undefined;
  #shown: Prompt | undefined;
  #timer: NodeJS.Timeout | undefined;
  #paste: string | undefined;
  #aboutToLeave = false;
  #spinning = false;

  constructor(input: NodeJS.ReadStream, output: NodeJS.WriteStream, listener: Listener) {
    super(output);
    this.#input = input;
    this.#output = output;
    this.#listener = listener;

    emitKeypressEvents(input);
    input.on('keypress', this.#pressed).on('end', listener.leave).on('error', listener.leave).resume();
    output.on('resize', this.#resized);
    process.on('exit', this.#exiting);
    this.#takeKeyboard(true);
    this.redraw();
  }

  get asking(): boolean {
    return this.#shown !== undefined;
  }

  status(lines: () => string[]): void {
    this.#status = lines;
    this.redraw();
  }

  ask(prompt: Prompt | undefined): void {
    this.#shown = undefined;
    this.#coming = prompt;
    this.#reply.clear();
    this.#awaitQuiet();
    this.redraw();
  }

  close(): void {
    this.ask(undefined);
    this.endStream();
    this.draw(super.footer());
    clearInterval(this.#spinner);
    this.#takeKeyboard(false);

    const { leave } = this.#listener;
    this.#input.off('keypress', this.#pressed).off('end', leave).off('error', leave).pause();
    this.#output.off('resize', this.#resized);
    process.off('exit', this.#exiting);
  }

  protected override footer(): Footer {
    const { bold, cyan, dim } = this.style;
    this.#spinning = false;
    if (this.#shown) {
      const kept = this.#draft.empty ? [] : [dim(`Your draft is kept: ${this.#draft.view(40).before}`)];
      return this.#withLine(wrap(bold(this.#shown.label), this.width), this.#reply, `${bold('?')} `, kept);
    }

    const [first, ...rest] = this.#status();
    this.#spinning = first !== undefined;
    const spinner = cyan(SPINNER.charAt(Math.floor(Date.now() / SPIN_MS) % SPINNER.length));
    const above = first === undefined ? [''] : ['', `${spinner} ${first}`, ...rest];
    const hint = this.#aboutToLeave ? [dim('Press Ctrl+C again to leave.')] : [];
    return this.#withLine(above, this.#draft, `${cyan('>')} `, hint);
  }

  /** Also draws once after the status has gone, to take it away. */
  #spin(): void {
    if (this.#spinning || this.#status().length > 0) this.redraw();
  }

  #withLine(above: string[], editor: LineEditor, mark: string, below: string[]): Footer {
    const { before, after } = editor.view(this.width - 3);
    const rows = [...above, mark + before + after, ...below];
    return { rows, row: above.length, column: stringWidth(mark + before) };
  }

  #takeKeyboard(take: boolean): void {
    setRaw(this.#input, take);
    this.#output.write(take ? MARK_PASTES : STOP_MARKING_PASTES);
  }

  /** Every key puts the prompt off, so a person who is typing never finds themselves typing an answer. */
  #awaitQuiet(): void {
    clearTimeout(this.#timer);
    const prompt = this.#coming;
    if (!prompt || this.#paste !== undefined) return;

    const appear = (): void => {
      this.#coming = undefined;
      this.#shown = prompt;
      this.print(prompt.card);
      this.draw();
    };
    this.#timer = setTimeout(appear, this.#draft.empty ? SETTLE_MS : TYPING_PAUSE_MS);
  }

  #answered(text: string): void {
    const prompt = this.#shown;
    if (!prompt || !text.trim()) return;
    this.#shown = undefined;
    this.print(`${this.style.dim(prompt.label)}\n${this.style.bold('?')} ${inert(text)}`);
    prompt.answer(text);
  }

  readonly #resized = (): void => this.redraw();

  readonly #exiting = (): void => this.#takeKeyboard(false);

  readonly #pressed = (text: string | undefined, key: Key): void => {
    const editor = this.#shown ? this.#reply : this.#draft;
    const control = key.ctrl ? key.name : undefined;
    const again = this.#aboutToLeave;
    this.#aboutToLeave = false;

    if (key.name === 'paste-start') this.#paste = '';
    else if (this.#paste !== undefined) this.#pasted(editor, key);
    else if (control === 'c') this.#cancel(again);
    else if (control === 'd' && editor.empty) this.#listener.leave();
    else if (control === 'z') this.#suspend();
    else if (key.meta && key.name === 'return') editor.insert('\n');
    else editor.press(text, key);

    this.#awaitQuiet();
    this.redraw();
  };

  #pasted(editor: LineEditor, { name, sequence = '' }: Key): void {
    if (name === 'paste-end') editor.insert(this.#paste ?? '');
    this.#paste = name === 'paste-end' ? undefined : this.#paste + sequence;
  }

  #cancel(again: boolean): void {
    if (this.#listener.interrupt()) return;
    if (again) return this.#listener.leave();
    this.#aboutToLeave = this.#draft.empty;
    this.#draft.clear();
  }

  /** Raw mode turns off the terminal's own Ctrl+Z. The signal returns once the job is continued. */
  #suspend(): void {
    if (process.platform === 'win32') return;
    this.draw(super.footer());
    this.#takeKeyboard(false);
    process.kill(0, 'SIGTSTP');
    this.#takeKeyboard(true);
  }
}
