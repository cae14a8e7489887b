import { KeyRound } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { emptyView } from '../../core/timeline-view.ts';
import { ChartPanel } from '../chart/chart-panel.tsx';
import { Composer } from '../conversation/composer.tsx';
import { goTo, keepToken, usePlace } from '../data/address.ts';
import { post } from '../data/api.ts';
import { noteTitle, useOverview } from '../data/use-overview.ts';
import { Inbox } from '../requests/inbox.tsx';
import { SessionPage } from './session-page.tsx';
import { ShortcutList, useShortcuts } from './shortcuts.tsx';
import { Sidebar } from './sidebar.tsx';

function NewSession({ draft, onStarted }: { draft?: string; onStarted: (id: string) => void }): ReactNode {
  async function startSession(message: string): Promise<void> {
    const { id } = await post('sessions', { message });
    noteTitle(id, message);
    onStarted(id);
    goTo({ page: 'session', id });
  }

  return (
    <main className="session">
      <div className="blank">
        <h1>Start a session</h1>
        <p className="quiet">
          Watch it move through the chart, answer what it asks, and fork it from any step.
        </p>
        <Composer autoFocus draft={draft} placeholder="Send a message" onSend={startSession} />
      </div>
      <ChartPanel state={emptyView.state} messages={emptyView.messages} />
    </main>
  );
}

function TokenPrompt({ onKept }: { onKept: () => void }): ReactNode {
  function keep(form: FormData): void {
    const token = form.get('token');
    if (typeof token === 'string') keepToken(token);
    onKept();
  }

  return (
    <main className="blank">
      <KeyRound />
      <h1>This server needs its token</h1>
      <p className="quiet">Paste the token, or the whole address that the server printed when it started.</p>
      <form className="actions" action={keep}>
        <input
          name="token"
          type="password"
          aria-label="Token"
          pattern="\s*[!-~]+\s*"
          autoComplete="off"
          autoFocus
          required
        />
        <button className="primary">Connect</button>
      </form>
    </main>
  );
}

function focus(selector: string): void {
  document.querySelector<HTMLElement>(selector)?.focus();
}

/** The whole studio. */
export function App(): ReactNode {
  const place = usePlace();
  const overview = useOverview();
  const { pending, refresh } = overview;
  const [startedId, setStartedId] = useState<string>();

  // Coming back to it with `j` or `k` must not move the focus into a text field.
  const openId = place.page === 'session' ? place.id : undefined;
  useEffect(() => setStartedId(undefined), [openId]);

  useEffect(() => {
    document.title = `${pending.length > 0 ? `(${pending.length}) ` : ''}agentchart studio`;
  }, [pending.length]);

  // No key answers a request by itself: `a` only moves the focus there.
  useShortcuts({
    n: () => goTo({ page: 'new' }),
    i: () => goTo({ page: 'inbox' }),
    a: () => focus('.request .actions button:enabled'),
    '/': () => focus('#composer'),
    '?': () => document.getElementById('shortcuts')?.togglePopover(),
  });

  function page(): ReactNode {
    if (overview.connection === 'unauthorized') return <TokenPrompt onKept={refresh} />;
    if (place.page === 'session') {
      return <SessionPage key={place.id} id={place.id} started={place.id === startedId} onChange={refresh} />;
    }
    return place.page === 'inbox' ? (
      <Inbox pending={pending} onAnswered={refresh} />
    ) : (
      <NewSession key={place.draft} draft={place.draft} onStarted={setStartedId} />
    );
  }

  return (
    <>
      <Sidebar overview={overview} place={place} />
      {page()}
      <ShortcutList />
    </>
  );
}
