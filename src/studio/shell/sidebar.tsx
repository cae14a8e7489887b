import { Inbox, Keyboard, Plus, SunMoon } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { goTo, linkTo, type Place } from '../data/address.ts';
import { type Overview, titleOf } from '../data/use-overview.ts';
import { formatAge } from '../format.ts';
import { useShortcuts } from './shortcuts.tsx';
import { useTheme } from './use-theme.ts';

const CONNECTIONS: Record<Overview['connection'], { label: string; state: string }> = {
  connecting: { label: 'Connecting', state: 'idle' },
  online: { label: 'Connected', state: 'done' },
  offline: { label: 'Reconnecting', state: 'asking' },
  unauthorized: { label: 'Needs a token', state: 'failed' },
};

/** The way to every place, and the state of the connection. */
export function Sidebar({
  overview,
  place,
}: {
  overview: Overview & { showMore: () => void };
  place: Place;
}): ReactNode {
  const [filter, setFilter] = useState('');
  const switchTheme = useTheme();
  const openId = place.page === 'session' ? place.id : undefined;
  const connection = CONNECTIONS[overview.connection];
  const sessions = overview.sessions.filter(({ id, status }) =>
    `${titleOf(id)} ${id} ${status}`.toLowerCase().includes(filter.toLowerCase()),
  );

  function move(by: number): void {
    const next = sessions[sessions.findIndex(({ id }) => id === openId) + by];
    if (next) goTo({ page: 'session', id: next.id });
  }
  useShortcuts({ j: () => move(1), k: () => move(-1), t: switchTheme });

  return (
    <nav className="sidebar" aria-label="Studio">
      <div className="brand">
        <img src="./icon.svg" alt="" width="22" height="22" />
        <strong>agentchart</strong> <span className="quiet">studio</span>
      </div>

      <a className="entry" href={linkTo({ page: 'new' })} aria-current={place.page === 'new'}>
        <Plus /> <span className="clipped">New session</span>
      </a>
      <a className="entry" href={linkTo({ page: 'inbox' })} aria-current={place.page === 'inbox'}>
        <Inbox /> <span className="clipped">Inbox</span>
        {overview.pending.length > 0 && (
          <span className="badge" data-state="asking">
            {overview.pending.length}
          </span>
        )}
      </a>

      <input
        type="search"
        aria-label="Filter sessions"
        placeholder="Filter sessions"
        value={filter}
        onChange={(event) => setFilter(event.target.value)}
      />
      <ul aria-label="Sessions">
        {sessions.map(({ id, status, updatedAt }) => (
          <li key={id}>
            <a
              className="entry"
              href={linkTo({ page: 'session', id })}
              aria-current={id === openId}
              title={id}
            >
              <span className="dot" data-state={status} role="img" aria-label={status} title={status} />
              <span className="clipped">{titleOf(id)}</span>
              <small className="quiet">{formatAge(updatedAt, overview.at)}</small>
            </a>
          </li>
        ))}
        {sessions.length === 0 && overview.connection === 'online' && (
          <li className="entry quiet">{filter ? 'None match' : 'No sessions yet'}</li>
        )}
        {overview.hasMore && (
          <li>
            <button onClick={overview.showMore}>Show more</button>
          </li>
        )}
      </ul>

      <footer>
        <span className="dot" data-state={connection.state} />
        <span className="quiet clipped" role="status" aria-label="Connection">
          {connection.label}
        </span>
        <button className="icon" aria-label="Keyboard shortcuts" popoverTarget="shortcuts">
          <Keyboard />
        </button>
        <button className="icon" aria-label="Light or dark" onClick={switchTheme}>
          <SunMoon />
        </button>
      </footer>
    </nav>
  );
}
