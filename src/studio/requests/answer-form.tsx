import { type ReactNode, useState } from 'react';
import { messageOf } from '../../core/errors.ts';
import type { Answer } from '../../core/requests.ts';
import { Problem } from '../shell/problem.tsx';

/** The answers that take some writing. */
export type FormKind = 'edit' | 'deny' | 'result' | 'answer';

const WORDS: Record<FormKind, { label: string; button: string }> = {
  edit: { label: 'Input, as JSON', button: 'Approve edited' },
  deny: { label: 'Reason for the model (optional)', button: 'Deny' },
  result: { label: 'Result', button: 'Send result' },
  answer: { label: 'Your answer', button: 'Answer' },
};

function answerOf(kind: FormKind, text: string, isError: boolean): Answer {
  switch (kind) {
    case 'edit':
      return { type: 'approve', input: JSON.parse(text) };
    case 'deny':
      return { type: 'deny', reason: text.trim() || undefined };
    case 'result':
      return { type: 'result', output: text, isError };
    case 'answer':
      return { type: 'answer', text };
  }
}

interface AnswerFormProps {
  kind: FormKind;
  initial: string;
  onAnswer: (answer: Answer) => void;
  onCancel: () => void;
}

/** A text field for one kind of answer. */
export function AnswerForm({ kind, initial, onAnswer, onCancel }: AnswerFormProps): ReactNode {
  const [text, setText] = useState(initial);
  const [isError, setIsError] = useState(false);
  const [problem, setProblem] = useState('');
  const ready = kind === 'deny' || text.trim() !== '';
  const multiline = kind === 'edit' || kind === 'result';

  function submit(): void {
    try {
      if (ready) onAnswer(answerOf(kind, text, isError));
      setProblem('');
    } catch (error) {
      setProblem(`That is not JSON: ${messageOf(error)}`);
    }
  }

  return (
    <div className="answer-form">
      <textarea
        autoFocus
        aria-label={WORDS[kind].label}
        placeholder={WORDS[kind].label}
        className={multiline ? 'code' : undefined}
        spellCheck={!multiline}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === 'Escape') onCancel();
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          if (multiline && !event.metaKey && !event.ctrlKey) return;
          event.preventDefault();
          submit();
        }}
      />
      <Problem text={problem} />
      <div className="actions">
        <button className="primary" disabled={!ready} onClick={submit}>
          {WORDS[kind].button}
        </button>
        <button onClick={onCancel}>Cancel</button>
        {kind === 'result' && (
          <label>
            <input type="checkbox" checked={isError} onChange={(event) => setIsError(event.target.checked)} />{' '}
            It failed
          </label>
        )}
      </div>
    </div>
  );
}
