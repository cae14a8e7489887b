import { memo, type ReactNode, useState } from 'react';
import charts from 'virtual:charts';
import type { CallView, EventView } from '../../core/timeline-view.ts';
import { Badge } from '../shell/badge.tsx';
import { Chart } from './chart.tsx';

const TITLES = [
  ['agent', 'Agent'],
  ['toolCall', 'Tool call'],
  ['modelCall', 'Model call'],
] as const;

/** Where a call is in the tool-call chart. One that is `open` may not have an actor yet. */
function stateOfCall({ state, result, workers }: CallView): string {
  if (result !== undefined) return 'finished';
  if (state === 'running') return workers.length > 0 ? 'delegating' : 'running.working';
  return state === 'open' ? 'checking' : state;
}

/** The three charts, lit from a view, and the calls of the current step. */
export const ChartPanel = memo(function ChartPanel(
  view: Pick<EventView, 'state' | 'messages' | 'retry'>,
): ReactNode {
  const [shown, setShown] = useState<keyof typeof charts>('agent');
  const latest = view.messages.findLast(({ role }) => role !== 'notice');
  const calls = latest?.role === 'assistant' ? latest.calls : [];
  const callsModel = view.state === 'reasoning' || view.state === 'compacting';

  const active = {
    agent: [view.state],
    toolCall: calls.map(stateOfCall),
    modelCall: callsModel ? [view.retry ? 'backingOff' : 'attempting'] : [],
  };

  return (
    <aside className="chart-panel" aria-label="Statechart">
      <header>
        <h2>Statechart</h2>
        <div className="segments">
          {TITLES.map(([name, title]) => (
            <button key={name} aria-pressed={name === shown} onClick={() => setShown(name)}>
              {title}
            </button>
          ))}
        </div>
      </header>

      <Chart key={shown} drawing={charts[shown]} active={active[shown]} />

      {calls.length > 0 && (
        <ul className="actors" aria-label="Calls">
          {calls.map(({ id, tool, state }) => (
            <li key={id}>
              <code>{tool}</code>
              <Badge state={state} />
            </li>
          ))}
        </ul>
      )}
    </aside>
  );
});
