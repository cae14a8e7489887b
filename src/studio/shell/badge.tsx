import type { ReactNode } from 'react';

/** A state's name, in its colour. */
export function Badge({ state }: { state: string }): ReactNode {
  return (
    <span className="badge" data-state={state}>
      {state}
    </span>
  );
}
