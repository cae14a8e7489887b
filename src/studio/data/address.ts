import { useSyncExternalStore } from 'react';

const TOKEN_KEY = 'agentchart.token';

/** What the page shows. A `draft` is a first message that is ready to send. */
export type Place = { page: 'new'; draft?: string } | { page: 'inbox' } | { page: 'session'; id: string };

/** The bearer token, which lasts as long as the tab. */
export function currentToken(): string | null {
  return sessionStorage.getItem(TOKEN_KEY);
}

/** Keeps a token, given alone or in the address that the server printed. */
export function keepToken(given: string): void {
  const inAddress = new URLSearchParams(given.split('#')[1]).get('token');
  sessionStorage.setItem(TOKEN_KEY, inAddress ?? given.trim());
}

function takeToken(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has('token')) return;

  keepToken(location.hash);
  fragment.delete('token');
  history.replaceState(null, '', `#${fragment.toString()}`);
}

/** Moves the token out of the address bar, now and whenever one is pasted there. */
export function watchAddress(): void {
  takeToken();
  addEventListener('hashchange', takeToken);
}

/** The link to a place. */
export function linkTo(place: Place): string {
  return place.page === 'session' ? `#session=${encodeURIComponent(place.id)}` : `#${place.page}`;
}

/** Shows a place. */
export function goTo(place: Place): void {
  location.hash = linkTo(place);
}

function subscribe(changed: () => void): () => void {
  addEventListener('hashchange', changed);
  return () => removeEventListener('hashchange', changed);
}

/** The place that the address names. */
export function usePlace(): Place {
  const fragment = new URLSearchParams(useSyncExternalStore(subscribe, () => location.hash).slice(1));
  const id = fragment.get('session');
  if (id) return { page: 'session', id };
  return fragment.has('inbox') ? { page: 'inbox' } : { page: 'new', draft: fragment.get('draft') ?? '' };
}
