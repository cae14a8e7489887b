import { CircleHelp, Send, ShieldCheck, TriangleAlert } from 'lucide-react';
import { memo, type ReactNode, useState } from 'react';
import { type Answer, type PendingRequest, workerName } from '../../core/requests.ts';
import { Disclosure } from '../conversation/disclosure.tsx';
import { LongText } from '../conversation/long-text.tsx';
import { post, sessionPath } from '../data/api.ts';
import { useAction } from '../data/use-action.ts';
import { formatJson, revealControls } from '../format.ts';
import { Problem } from '../shell/problem.tsx';
import { AnswerForm, type FormKind } from './answer-form.tsx';
import { Diff } from './diff.tsx';

const KINDS = {
  approval: { title: 'Approval needed', state: 'asking', Icon: ShieldCheck },
  question: { title: 'Question', state: 'asking', Icon: CircleHelp },
  external: { title: 'Waiting for a result', state: 'submitted', Icon: Send },
  uncertain: { title: 'Outcome unknown', state: 'error', Icon: TriangleAlert },
};

/** A button gives an answer, or opens the form for one. */
interface Choice {
  label: string;
  does: Answer | FormKind;
  primary?: boolean;
}

function choicesOf({ kind, rules, choices }: PendingRequest): Choice[] {
  switch (kind) {
    case 'approval': {
      const always: Choice = { label: 'Always allow', does: { type: 'approve', remember: true } };
      return [
        { label: 'Approve', does: { type: 'approve' }, primary: true },
        ...(rules.length > 0 ? [always] : []),
        { label: 'Edit', does: 'edit' },
        { label: 'Deny', does: 'deny' },
      ];
    }
    case 'question':
      return [
        ...choices.map((text): Choice => ({ label: text, does: { type: 'answer', text } })),
        { label: 'Write an answer', does: 'answer', primary: choices.length === 0 },
        { label: 'Decline', does: { type: 'deny' } },
      ];
    case 'external':
      return [
        { label: 'Enter the result', does: 'result', primary: true },
        { label: 'Deny', does: 'deny' },
      ];
    case 'uncertain':
      // None is the default: only the person can know which is right.
      return [
        { label: 'Enter what happened', does: 'result' },
        { label: 'Run it again', does: { type: 'approve' } },
        { label: 'Leave it unknown', does: { type: 'deny' } },
      ];
  }
}

function Subject({ request: { tool, command, diff, input } }: { request: PendingRequest }): ReactNode {
  // A tool with no command of its own gets its bare input as one, and a diff says that better.
  const redundant = diff && command.startsWith(`${tool} {`);

  return (
    <>
      {!redundant && (
        <div className="code command">
          <LongText text={revealControls(command)} />
        </div>
      )}
      {diff && <Diff text={diff} />}
      <Disclosure className="aside" summary="Whole input">
        <div className="code command">
          <LongText text={revealControls(formatJson(input))} />
        </div>
      </Disclosure>
    </>
  );
}

interface RequestCardProps {
  sessionId: string;
  request: PendingRequest;
  /** Without it the card is only shown. */
  onAnswered?: () => void;
}

/** One thing that waits, with every answer that its kind takes. */
export const RequestCard = memo(function RequestCard({
  sessionId,
  request,
  onAnswered,
}: RequestCardProps): ReactNode {
  const { id, kind, tool, description, headsUp, path, rules } = request;
  const { title, state, Icon } = KINDS[kind];
  const [form, setForm] = useState<FormKind>();
  const [answered, setAnswered] = useState(false);
  const { busy, problem, run } = useAction();

  function answer(given: Answer): void {
    run(async () => {
      await post(sessionPath(sessionId, 'answers'), { answers: { [id]: given } });
      setAnswered(true);
      onAnswered?.();
    });
  }

  function choose({ does }: Choice, clicks: number): void {
    // By the second half of a double click, another request may be under the pointer.
    if (clicks > 1) return;
    if (typeof does === 'string') setForm(does);
    else answer(does);
  }

  return (
    <fieldset
      className="request"
      aria-label={`${title}: ${tool}`}
      data-state={state}
      disabled={busy || answered || !onAnswered}
    >
      <header>
        <Icon />
        <strong>{title}</strong>
        <code>{tool}</code>
        {path.length > 0 && <span className="quiet">{workerName(path)}</span>}
      </header>

      {description && <LongText text={kind === 'question' ? description : revealControls(description)} />}
      {headsUp && (
        <p className="heads-up">
          <TriangleAlert /> {revealControls(headsUp)}
        </p>
      )}
      {kind !== 'question' && <Subject request={request} />}
      <Problem text={problem} />

      {form ? (
        <AnswerForm
          kind={form}
          initial={form === 'edit' ? formatJson(request.input) : ''}
          onAnswer={answer}
          onCancel={() => setForm(undefined)}
        />
      ) : (
        <div className="actions">
          {choicesOf(request).map((choice, index) => (
            <button
              key={index}
              className={choice.primary ? 'primary' : undefined}
              onClick={(event) => choose(choice, event.detail)}
            >
              {choice.label}
            </button>
          ))}
          {kind === 'approval' && rules.length > 0 && (
            <small className="quiet">
              Always allows <code>{revealControls(rules.join(', '))}</code> in this session
            </small>
          )}
        </div>
      )}
    </fieldset>
  );
});
