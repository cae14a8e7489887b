import { ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';

interface DisclosureProps {
  className: string;
  summary: ReactNode;
  children: ReactNode;
}

/** A row that opens. What is inside costs nothing while it is closed. */
export function Disclosure({ className, summary, children }: DisclosureProps): ReactNode {
  const [open, setOpen] = useState(false);

  return (
    <details className={className} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight className="twisty" />
        {summary}
      </summary>
      {open && children}
    </details>
  );
}
