import { type ReactNode, useState } from 'react';
import type { Drawing, DrawnLine, DrawnState } from './drawing.ts';

interface ChartProps {
  drawing: Drawing;
  /** The ids of the active states, once for each actor that is in one. */
  active: readonly string[];
}

function Line({ line, lit }: { line: DrawnLine; lit: boolean }): ReactNode {
  const arrow = lit ? 'url(#lit-arrow)' : 'url(#arrow)';
  return (
    <path
      className={lit ? 'line lit' : 'line'}
      d={line.path}
      markerEnd={arrow}
      markerStart={line.bothWays ? arrow : undefined}
    />
  );
}

function Caption({ state }: { state: DrawnState }): ReactNode {
  const targets = [...new Set(state.transitions.map(({ target }) => target))];
  const causesOf = (to: string): string[] =>
    state.transitions.filter(({ target }) => target === to).map(({ label }) => label || 'always');

  return (
    <figcaption data-state={state.id}>
      <p>
        <strong>{state.id}</strong> {state.description}
      </p>
      <ul aria-label="Transitions">
        {targets.map((target) => (
          <li key={target}>
            {causesOf(target).join(', ')} → <b>{target}</b>
          </li>
        ))}
      </ul>
    </figcaption>
  );
}

/** A statechart with its active states lit. Pointing at a state, or focusing it, explains it. */
export function Chart({ drawing, active }: ChartProps): ReactNode {
  const [pointed, setPointed] = useState<DrawnState>();
  const subject = pointed ?? drawing.states.find(({ id }) => id === active[0]);
  const goes = (from: string, to: string): boolean =>
    from === subject?.anchor && subject.transitions.some(({ anchor }) => anchor === to);
  const leaves = ({ from, to }: DrawnLine): boolean => goes(from, to) || goes(to, from);

  return (
    <figure className="chart">
      <svg viewBox={`0 0 ${drawing.width} ${drawing.height}`} style={{ maxWidth: drawing.width * 1.2 }}>
        <defs>
          {['arrow', 'lit-arrow'].map((id) => (
            <marker
              key={id}
              id={id}
              markerUnits="userSpaceOnUse"
              markerWidth="7"
              markerHeight="7"
              refX="6"
              refY="3.5"
              orient="auto-start-reverse"
            >
              <path d="M0 0.5L6.5 3.5L0 6.5Z" />
            </marker>
          ))}
        </defs>

        {drawing.frames.map(({ id, ...box }) => (
          <g key={id} className="frame">
            <rect {...box} rx="12" />
            <text x={box.x + 12} y={box.y + 16}>
              {id}
            </text>
          </g>
        ))}

        {drawing.lines
          .toSorted((a, b) => Number(leaves(a)) - Number(leaves(b)))
          .map((line) => (
            <Line key={line.path} line={line} lit={leaves(line)} />
          ))}

        {drawing.states.map((state) => {
          const { id, x, y, width, height } = state;
          const count = active.filter((each) => each === id).length;
          return (
            <g
              key={id}
              className={state.major ? 'state' : 'state minor'}
              data-state={id}
              role="img"
              aria-label={id}
              aria-current={count > 0}
              tabIndex={0}
              onPointerEnter={() => setPointed(state)}
              onPointerLeave={() => setPointed(undefined)}
              onFocus={() => setPointed(state)}
              onBlur={() => setPointed(undefined)}
            >
              <rect x={x} y={y} width={width} height={height} rx={state.major ? 8 : 11} />
              <text x={x + width / 2} y={y + height / 2}>
                {count > 1 ? `${state.label} ×${count}` : state.label}
              </text>
            </g>
          );
        })}
      </svg>
      {subject ? (
        <Caption state={subject} />
      ) : (
        <figcaption>Point at a state to read what it does.</figcaption>
      )}
    </figure>
  );
}
