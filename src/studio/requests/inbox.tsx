import { ArrowRight, CircleCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Waiting } from '../../server/schemas.ts';
import { linkTo } from '../data/address.ts';
import { titleOf } from '../data/use-overview.ts';
import { RequestCard } from './request-card.tsx';

const PAGE = 50;

/** Everything that waits, in any session, longest wait first. */
export function Inbox({ pending, onAnswered }: { pending: Waiting[]; onAnswered: () => void }): ReactNode {
  const [shown, setShown] = useState(PAGE);

  return (
    <main className="page">
      <header className="top">
        <h1>Inbox</h1>
        <span className="quiet">{pending.length} waiting</span>
      </header>

      {pending.length === 0 ? (
        <div className="blank">
          <CircleCheck />
          <h2>Nothing is waiting</h2>
          <p className="quiet">Approvals, questions and external calls from every session appear here.</p>
        </div>
      ) : (
        <div className="inbox">
          {pending.slice(0, shown).map((request) => (
            <section key={request.id}>
              <a href={linkTo({ page: 'session', id: request.sessionId })}>
                <span className="clipped">{titleOf(request.sessionId)}</span> <ArrowRight />
              </a>
              <RequestCard sessionId={request.sessionId} request={request} onAnswered={onAnswered} />
            </section>
          ))}
          {pending.length > shown && <button onClick={() => setShown(shown + PAGE)}>Show more</button>}
        </div>
      )}
    </main>
  );
}
