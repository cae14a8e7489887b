import { type ReactNode, useState } from 'react';
import { formatCount } from '../format.ts';

const SHOWN = 20_000;

/** Plain text, of which a great deal is shown only on request. */
export function LongText({ text }: { text: string }): ReactNode {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > SHOWN;

  return (
    <div className="plain">
      {cut ? text.slice(0, SHOWN) : text}
      {cut && (
        <button onClick={() => setWhole(true)}>
          Show {formatCount(text.length - SHOWN)} more characters
        </button>
      )}
    </div>
  );
}
