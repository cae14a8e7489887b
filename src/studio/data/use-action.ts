import { useState } from 'react';
import { messageOf } from '../../core/errors.ts';

/** A button's work: whether it is under way, and why it last failed. */
export interface Action {
  busy: boolean;
  problem: string;
  /** Does nothing while an earlier job is under way. */
  run: (job: () => Promise<unknown>) => void;
}

/** Runs one job at a time. */
export function useAction(): Action {
  const [state, setState] = useState({ busy: false, problem: '' });

  function run(job: () => Promise<unknown>): void {
    if (state.busy) return;
    setState({ busy: true, problem: '' });
    job().then(
      () => setState({ busy: false, problem: '' }),
      (error: unknown) => setState({ busy: false, problem: messageOf(error) }),
    );
  }
  return { ...state, run };
}
