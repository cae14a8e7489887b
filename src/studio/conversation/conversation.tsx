import { ArrowDown } from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Virtuoso, type VirtuosoHandle } from 'react-virtuoso';
import type { EventView } from '../../core/timeline-view.ts';
import { Message, Tail } from './message.tsx';

const NEAR_END_PX = 48;
/** A scroll this soon after a gesture is the person's. Any other comes from rows changing size. */
const GESTURE_MS = 400;

interface ConversationProps {
  view: EventView;
  /** Whenever this changes, the end is brought into sight. */
  cursor: number | undefined;
  onFork: (at: string) => void;
}

/** The messages, of which only those in sight are rendered. It follows the end until the person scrolls away. */
export function Conversation({ view, cursor, onFork }: ConversationProps): ReactNode {
  const { messages } = view;
  const list = useRef<VirtuosoHandle>(null);
  const frame = useRef<HTMLDivElement>(null);
  const gestureAt = useRef(-Infinity);
  const [following, setFollowing] = useState(true);

  function toEnd(): void {
    list.current?.scrollTo({ top: Number.MAX_SAFE_INTEGER });
  }

  function noteGesture({ timeStamp }: { timeStamp: number }): void {
    gestureAt.current = timeStamp;
  }

  function noteScroll({ target, timeStamp }: { target: EventTarget; timeStamp: number }): void {
    if (!(target instanceof HTMLElement) || target.parentElement !== frame.current) return;
    const atEnd = target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_END_PX;
    if (atEnd || timeStamp - gestureAt.current < GESTURE_MS) setFollowing(atEnd);
  }

  useEffect(() => setFollowing(true), [cursor]);
  useEffect(() => {
    if (!following || !frame.current) return undefined;
    const observer = new ResizeObserver(toEnd);
    observer.observe(frame.current);
    return () => observer.disconnect();
  }, [following]);

  return (
    <div
      ref={frame}
      className="conversation"
      role="region"
      aria-label="Conversation"
      onWheel={noteGesture}
      onKeyDown={noteGesture}
      onTouchMove={noteGesture}
      onPointerDown={noteGesture}
      onPointerMove={(event) => event.buttons && noteGesture(event)}
      onScrollCapture={noteScroll}
    >
      <Virtuoso
        ref={list}
        totalCount={messages.length + 1}
        defaultItemHeight={80}
        initialTopMostItemIndex={{ index: 'LAST', align: 'end' }}
        increaseViewportBy={300}
        totalListHeightChanged={() => following && requestAnimationFrame(toEnd)}
        itemContent={(index) => {
          const message = messages[index];
          return message ? (
            <Message key={message.id} message={message} onFork={onFork} />
          ) : (
            <Tail view={view} />
          );
        }}
      />
      {!following && (
        <button className="to-end" onClick={() => setFollowing(true)}>
          <ArrowDown /> Latest
        </button>
      )}
    </div>
  );
}
