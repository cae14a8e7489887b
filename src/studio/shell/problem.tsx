import type { ReactNode } from 'react';

/** Why something failed, if it did. */
export function Problem({ text }: { text: string | undefined }): ReactNode {
  if (!text) return null;
  return (
    <p className="problem" role="alert">
      {text}
    </p>
  );
}
