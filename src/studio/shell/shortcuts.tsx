import { type ReactNode, useEffect, useEffectEvent } from 'react';

const KEYS = [
  ['n', 'New session'],
  ['i', 'Inbox'],
  ['j k', 'Next or previous session'],
  ['/', 'Write a message'],
  ['a', 'Go to the first request'],
  ['[ ]', 'Step back or forward'],
  ['l', 'Return to live'],
  ['Shift F', 'Fork from here'],
  ['t', 'Light or dark'],
  ['Esc', 'Leave a text field'],
  ['?', 'This list'],
] as const;

/** Runs a function for each single key, except while the person types. */
export function useShortcuts(keys: Record<string, () => void>): void {
  const pressed = useEffectEvent((event: KeyboardEvent) => {
    const { target, key } = event;
    if (
      target instanceof HTMLElement &&
      target.matches('textarea, input:not([type=range], [type=checkbox])')
    ) {
      if (key === 'Escape') target.blur();
    } else if (!event.ctrlKey && !event.metaKey && !event.altKey && Object.hasOwn(keys, key)) {
      event.preventDefault();
      keys[key]?.();
    }
  });

  useEffect(() => {
    const listener = (event: KeyboardEvent): void => pressed(event);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}

/** The list of keys, as a popover with the id `shortcuts`. */
export function ShortcutList(): ReactNode {
  return (
    <div id="shortcuts" popover="auto" role="dialog" aria-label="Keyboard shortcuts">
      <h2>Keyboard</h2>
      <dl>
        {KEYS.map(([keys, meaning]) => (
          <div key={keys}>
            <dt>{meaning}</dt>
            <dd>
              {keys.split(' ').map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
