import { useLayoutEffect, useState } from 'react';

const KEY = 'agentchart.theme';

/** Follows the system until the returned function switches between light and dark. */
export function useTheme(): () => void {
  const [chosen, setChosen] = useState(() => localStorage.getItem(KEY));
  useLayoutEffect(() => void (document.documentElement.dataset.theme = chosen ?? 'system'), [chosen]);

  return () => {
    const dark = chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    const next = dark ? 'light' : 'dark';
    localStorage.setItem(KEY, next);
    setChosen(next);
  };
}
