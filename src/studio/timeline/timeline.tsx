import { ChevronLeft, ChevronRight, GitFork } from 'lucide-react';
import { memo, type ReactNode, useEffect, useRef } from 'react';
import { formatCount, formatDuration } from '../format.ts';
import type { Step } from './recording.ts';

/** How many steps are drawn on each side of the current one. The slider reaches the rest. */
const REACH = 16;

interface TimelineProps {
  steps: readonly Step[];
  /** The step shown. Undefined follows the session live. */
  cursor: number | undefined;
  onScrub: (index: number) => void;
  onFork: () => void;
}

function tokensOf({ inputTokens, outputTokens }: Step): string {
  if (inputTokens == null && outputTokens == null) return '';
  return `${formatCount(inputTokens ?? 0)} in · ${formatCount(outputTokens ?? 0)} out`;
}

/** On a logarithmic scale that ends at a minute, as steps take from a millisecond to days. */
function shareOf(durationMs = 0): string {
  return `${Math.min(100, (100 * Math.log1p(Math.max(0, durationMs) / 10)) / Math.log1p(6000))}%`;
}

interface StepCardProps extends Step {
  index: number;
  /** -1 before the step that is shown, 0 for it, and 1 after it. */
  side: number;
  onScrub: (index: number) => void;
}

/** It takes a step's fields, not the step, since the latest one is still being filled in. */
const StepCard = memo(function StepCard({ index, side, onScrub, ...step }: StepCardProps): ReactNode {
  return (
    <li>
      <button
        tabIndex={-1}
        data-state={step.kind}
        aria-current={side === 0}
        className={side > 0 ? 'step later' : 'step'}
        title={new Date(step.at).toLocaleString()}
        onClick={() => onScrub(index)}
      >
        <span className="step-head">
          <strong>{step.label}</strong>
          {step.durationMs !== undefined && <span className="figure">{formatDuration(step.durationMs)}</span>}
        </span>
        <span className="quiet">{tokensOf(step) || step.detail.slice(0, 60)}</span>
        <span className="bar">
          <span style={{ width: shareOf(step.durationMs) }} />
        </span>
      </button>
    </li>
  );
});

/** The steps of a session, with a slider to go back through them. */
export function Timeline({ steps, cursor, onScrub, onFork }: TimelineProps): ReactNode {
  const last = steps.length - 1;
  const current = cursor ?? last;
  const first = Math.max(0, current - REACH);
  const strip = useRef<HTMLOListElement>(null);

  useEffect(() => {
    const list = strip.current;
    if (!list) return undefined;
    // An observer also reports once at the start, when the layout is already done.
    const observer = new ResizeObserver(() => {
      const step = list.querySelector<HTMLElement>('[aria-current=true]');
      if (step) list.scrollLeft = step.offsetLeft - (list.clientWidth - step.offsetWidth) / 2;
    });
    observer.observe(list);
    return () => observer.disconnect();
  }, [current]);

  return (
    <section className="timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        <button
          className="icon"
          aria-label="Step back"
          disabled={current <= 0}
          onClick={() => onScrub(current - 1)}
        >
          <ChevronLeft />
        </button>
        <button
          className="icon"
          aria-label="Step forward"
          disabled={current >= last}
          onClick={() => onScrub(current + 1)}
        >
          <ChevronRight />
        </button>
        <input
          type="range"
          aria-label="Step"
          aria-valuetext={`${current + 1} of ${steps.length}: ${steps[current]?.label ?? ''}`}
          style={{ backgroundSize: `${(100 * current) / Math.max(1, last)}%` }}
          max={Math.max(0, last)}
          value={Math.max(0, current)}
          onChange={(event) => onScrub(event.target.valueAsNumber)}
        />
        <span className="quiet figure">
          {current + 1} / {steps.length}
        </span>
        <button aria-pressed={cursor === undefined} className="live" onClick={() => onScrub(last)}>
          <span className="dot" data-state={cursor === undefined ? 'done' : 'idle'} /> Live
        </button>
        <button disabled={last < 0} onClick={onFork}>
          <GitFork /> Fork from here
        </button>
      </header>

      <ol ref={strip}>
        {steps.slice(first, current + REACH).map((step, offset) => (
          <StepCard
            key={first + offset}
            {...step}
            index={first + offset}
            side={Math.sign(first + offset - current)}
            onScrub={onScrub}
          />
        ))}
      </ol>
    </section>
  );
}
