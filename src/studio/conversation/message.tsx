import { GitFork } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import type { AssistantMessageView, EventView, MessageView, NoticeView } from '../../core/timeline-view.ts';
import { formatCount, formatDuration } from '../format.ts';
import { Badge } from '../shell/badge.tsx';
import { forkPointOf } from '../timeline/recording.ts';
import { Call } from './call.tsx';
import { Disclosure } from './disclosure.tsx';
import { LongText } from './long-text.tsx';
import { Markdown, StreamingMarkdown } from './markdown.tsx';

const NOTICES: Record<NoticeView['kind'], string> = {
  error: 'Error',
  interrupted: 'The reply was stopped',
  compaction: 'Older messages were summarised',
  response: 'Answered without the model',
  max_iterations: 'The reply reached its limit of steps',
  budget: 'The reply used up its budget',
  length: 'The model was cut off',
  refusal: 'The model refused',
};

function Notice({ notice: { kind, text } }: { notice: NoticeView }): ReactNode {
  if (kind === 'compaction' && text) {
    return (
      <Disclosure className="aside" summary={NOTICES[kind]}>
        <LongText text={text} />
      </Disclosure>
    );
  }
  return (
    <div className="notice" data-state={kind}>
      <strong>{NOTICES[kind]}</strong>
      {text && <LongText text={text} />}
    </div>
  );
}

function Response({ message: { reasoning, text, calls } }: { message: AssistantMessageView }): ReactNode {
  return (
    <>
      {reasoning && (
        <Disclosure className="aside" summary="Reasoning">
          <LongText text={reasoning} />
        </Disclosure>
      )}
      {text && (
        <div className="prose">
          <Markdown text={text} />
        </div>
      )}
      {calls.map((call) => (
        <Call key={call.id} call={call} />
      ))}
    </>
  );
}

/** One message. `onFork` gets the id to fork at. */
export const Message = memo(function Message(props: {
  message: MessageView;
  onFork: (at: string) => void;
}): ReactNode {
  const { message, onFork } = props;
  const forkPoint = forkPointOf(message);

  return (
    <article className={`message from-${message.role}`} aria-label={message.role}>
      {message.role === 'user' && <LongText text={message.text} />}
      {message.role === 'assistant' && <Response message={message} />}
      {message.role === 'notice' && <Notice notice={message} />}
      {forkPoint && (
        <button
          className="icon fork"
          aria-label="Fork after this"
          title="Fork after this"
          onClick={() => onFork(forkPoint)}
        >
          <GitFork />
        </button>
      )}
    </article>
  );
});

/** What comes after the last message: the response that is streaming, and what is queued. */
export function Tail({ view: { draft, retry, queued, state } }: { view: EventView }): ReactNode {
  const thinking = state === 'reasoning' || state === 'compacting';

  return (
    <div className="tail">
      {(draft ?? thinking) && (
        <article className="message from-assistant" aria-label="streaming" aria-busy>
          {draft?.reasoning && <div className="plain quiet">{draft.reasoning.slice(-600)}</div>}
          {draft?.text && (
            <div className="prose">
              <StreamingMarkdown text={draft.text} />
            </div>
          )}
          {draft?.calls.map((call) => (
            <div key={call.id} className="call call-row">
              <code>{call.tool}</code>
              <span className="quiet clipped">{call.note || call.arguments.slice(-120)}</span>
              <Badge state="writing" />
            </div>
          ))}
          <p className="quiet activity">
            <span className="dot" data-state="running" />
            {retry ? `${retry.reason} · trying again in ${formatDuration(retry.delayMs)}` : state}
            {draft?.outputTokens ? ` · about ${formatCount(draft.outputTokens)} tokens` : ''}
          </p>
        </article>
      )}

      {queued.map(({ id, text, steering }) => (
        <article key={id} className="message from-user queued" aria-label="queued">
          <LongText text={text} />
          <small className="quiet">
            {steering ? 'Reaches the model at its next step' : 'Queued for the next reply'}
          </small>
        </article>
      ))}
    </div>
  );
}
