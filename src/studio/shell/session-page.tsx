import { History } from 'lucide-react';
import { type ReactNode, useCallback, useEffect, useMemo, useState } from 'react';
import { messageOf } from '../../core/errors.ts';
import type { EventView } from '../../core/timeline-view.ts';
import type { Usage } from '../../core/usage.ts';
import { ChartPanel } from '../chart/chart-panel.tsx';
import { Composer } from '../conversation/composer.tsx';
import { Conversation } from '../conversation/conversation.tsx';
import { goTo } from '../data/address.ts';
import { post, sessionPath } from '../data/api.ts';
import { noteTitle, titleOf } from '../data/use-overview.ts';
import { useSession } from '../data/use-session.ts';
import { formatCount } from '../format.ts';
import { RequestCard } from '../requests/request-card.tsx';
import { forkPointOf } from '../timeline/recording.ts';
import { Timeline } from '../timeline/timeline.tsx';
import { Badge } from './badge.tsx';
import { Problem } from './problem.tsx';
import { useShortcuts } from './shortcuts.tsx';

function describeUsage({ inputTokens, outputTokens, cacheReadTokens }: Usage): string {
  const counts = Object.entries({ in: inputTokens, cached: cacheReadTokens, out: outputTokens });
  return counts.flatMap(([name, count]) => (count ? `${formatCount(count)} ${name}` : [])).join(' · ');
}

/** Says what sending does now, since it differs while a session runs or waits. */
function placeholderOf({ status, pending }: EventView): string {
  if (status === 'running') return 'Queue the next message, or steer this reply';
  if (pending.length === 1 && pending[0]?.kind === 'question') return 'Answer the question';
  if (pending.some(({ kind }) => kind === 'approval'))
    return 'Or say what to do instead, which denies the call';
  return pending.length > 0 ? 'Leave a message for when the call is settled' : 'Send a message';
}

interface SessionPageProps {
  id: string;
  /** Whether the person has just started it, and so is still typing. */
  started: boolean;
  onChange: () => void;
}

/** One session: its conversation, what it waits for, its chart and its timeline. */
export function SessionPage({ id, started, onChange }: SessionPageProps): ReactNode {
  const { view: live, recording, loaded, problem } = useSession(id);
  const [cursor, setCursor] = useState<number>();
  const [forkProblem, setForkProblem] = useState('');

  const last = recording.steps.length - 1;
  const step = cursor === undefined ? undefined : recording.steps[cursor];
  const past = useMemo(() => step && recording.viewAt(step), [recording, step]);
  const view = past ?? live;

  const firstText = live.messages[0]?.text;
  useEffect(() => {
    noteTitle(id, firstText);
    onChange();
  }, [id, firstText, live.status, onChange]);

  const forkAt = useCallback(
    (at?: string) => {
      post(sessionPath(id, 'fork'), { at }).then(
        (fork) => goTo({ page: 'session', id: fork.id }),
        (error: unknown) => setForkProblem(messageOf(error)),
      );
    },
    [id],
  );

  function forkHere(): void {
    const message = past?.messages.findLast(forkPointOf);
    forkAt(message && forkPointOf(message));
  }

  const scrub = useCallback(
    (index: number) => setCursor(index >= last ? undefined : Math.max(0, index)),
    [last],
  );

  useShortcuts({
    '[': () => scrub((cursor ?? last) - 1),
    ']': () => scrub((cursor ?? last) + 1),
    l: () => scrub(last),
    F: forkHere,
  });

  const command = (route: string, body?: object): Promise<unknown> => post(sessionPath(id, route), body);
  const running = live.status === 'running';

  return (
    <main className="session">
      <div className="page">
        <header className="top">
          <h1 className="clipped" title={id}>
            {titleOf(id)}
          </h1>
          <span role="status" aria-label="State">
            {loaded && <Badge state={view.state} />}
          </span>
          <span className="quiet figure usage" title="Tokens">
            {describeUsage(view.usage)}
          </span>
        </header>

        {loaded ? (
          <Conversation view={view} cursor={cursor} onFork={forkAt} />
        ) : (
          <div className="blank">
            {problem ? <Problem text={problem} /> : <p className="quiet">Loading</p>}
          </div>
        )}

        {step && (
          <div className="dock">
            <div className="requests">
              {view.pending.map((request) => (
                <RequestCard key={request.id} sessionId={id} request={request} />
              ))}
            </div>
            <p className="past">
              <History />
              <span className="clipped">The session as it was on {new Date(step.at).toLocaleString()}</span>
              <button onClick={() => scrub(last)}>Return to live</button>
            </p>
          </div>
        )}
        <Problem text={forkProblem} />
        <div className="dock" hidden={problem !== undefined || step !== undefined}>
          <div className="requests">
            {live.pending.map((request) => (
              <RequestCard key={request.id} sessionId={id} request={request} onAnswered={onChange} />
            ))}
          </div>
          <Composer
            autoFocus={started}
            placeholder={placeholderOf(live)}
            onSend={(message) => command('messages', { message })}
            onSteer={running ? (text) => command('steer', { text }) : undefined}
            onStop={running || live.pending.length > 0 ? () => command('interrupt') : undefined}
          />
        </div>
      </div>

      <ChartPanel state={view.state} messages={view.messages} retry={view.retry} />
      <Timeline steps={recording.steps} cursor={cursor} onScrub={scrub} onFork={forkHere} />
    </main>
  );
}
