import { ArrowUp, CornerDownRight, Square } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useState } from 'react';
import { useAction } from '../data/use-action.ts';
import { Problem } from '../shell/problem.tsx';

interface ComposerProps {
  placeholder: string;
  autoFocus?: boolean;
  /** The text that it starts with. */
  draft?: string | undefined;
  onSend: (text: string) => Promise<unknown>;
  /** Given while a reply runs. */
  onSteer?: ((text: string) => Promise<unknown>) | undefined;
  /** Given while a reply is open. */
  onStop?: (() => Promise<unknown>) | undefined;
}

/** Where a message is written. The text stays until the server has it. */
export function Composer(props: ComposerProps): ReactNode {
  const { placeholder, autoFocus, draft = '', onSend, onSteer, onStop } = props;
  const [text, setText] = useState(draft);
  const { busy, problem, run } = useAction();
  const ready = text.trim() !== '' && !busy;

  function submit(deliver: ComposerProps['onSend']): void {
    if (!ready) return;
    run(async () => {
      await deliver(text);
      setText((typed) => (typed.startsWith(text) ? typed.slice(text.length) : typed));
    });
  }

  function sendOnEnter(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    submit(((event.metaKey || event.ctrlKey) && onSteer) || onSend);
  }

  return (
    <div className="composer">
      <Problem text={problem} />
      <div className="composer-box">
        <textarea
          id="composer"
          aria-label="Message"
          rows={1}
          autoFocus={autoFocus}
          placeholder={placeholder}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={sendOnEnter}
        />
        {onSteer && (
          <button disabled={!ready} title="Reach the model at its next step" onClick={() => submit(onSteer)}>
            <CornerDownRight /> Steer
          </button>
        )}
        {onStop && (
          <button className="icon" aria-label="Stop" title="Stop the reply" onClick={() => run(onStop)}>
            <Square fill="currentColor" />
          </button>
        )}
        <button className="icon primary" aria-label="Send" disabled={!ready} onClick={() => submit(onSend)}>
          <ArrowUp />
        </button>
      </div>
    </div>
  );
}
