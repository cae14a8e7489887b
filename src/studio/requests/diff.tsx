import type { ReactNode } from 'react';
import { LongText } from '../conversation/long-text.tsx';
import { revealControls } from '../format.ts';

/** Past this many lines the rest is shown without colour. */
const COLOURED_LINES = 2000;

const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** A unified diff. */
export function Diff({ text }: { text: string }): ReactNode {
  const lines = revealControls(text).trimEnd().split('\n');
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));

  return (
    <div className="diff code" role="group" aria-label="Diff" tabIndex={0}>
      {lines.slice(0, COLOURED_LINES).map((line, index) => (
        <div key={index} className={index < firstHunk ? 'hunk' : KINDS[line.charAt(0)]}>
          {line || ' '}
        </div>
      ))}
      {lines.length > COLOURED_LINES && <LongText text={lines.slice(COLOURED_LINES).join('\n')} />}
    </div>
  );
}
