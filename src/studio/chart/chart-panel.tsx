import { memo, type ReactNode, useState } from 'react';
import charts from 'virtual:charts';
import { Badge } from '../shell/badge.tsx';
import { activeStates, type ChartFacts, currentCalls } from './active-states.ts';
import { Chart } from './chart.tsx';

const TITLES = [
  ['agent', 'Agent'],
  ['toolCall', 'Tool call'],
  ['modelCall', 'Model call'],
] as const;

/** The three charts, lit from a view, and the calls of the current step. */
export const ChartPanel = memo(function ChartPanel(view: ChartFacts): ReactNode {
  const [shown, setShown] = useState<keyof typeof charts>('agent');
  const calls = currentCalls(view);
  const active = activeStates(view);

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
