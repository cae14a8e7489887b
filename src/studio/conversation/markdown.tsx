import { Component, memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { LongText } from './long-text.tsx';
import { wouldStall } from './markdown-limits.ts';

const PLUGINS = [remarkGfm];

const COMPONENTS: Components = {
  a: ({ href, children }) => (
    <a href={href || undefined} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ),
  // Fetching an image would tell its host whatever the model put in the address.
  img: ({ alt, src }) => <span className="quiet">{`[image: ${alt || src}]`}</span>,
};

/** Text that is nested too deeply for the parser is shown plain. */
class PlainOnFailure extends Component<{ text: string; children: ReactNode }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    return this.state.failed ? <LongText text={this.props.text} /> : this.props.children;
  }
}

/** A model's Markdown. HTML in it stays text, and it loads nothing. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  if (wouldStall(text)) return <LongText text={text} />;
  return (
    <PlainOnFailure text={text}>
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    </PlainOnFailure>
  );
});

/** Splits at blank lines outside code fences. Only the last block changes as more arrives. */
function blocksOf(text: string): string[] {
  const blocks: string[] = [];
  let fenced = false;
  for (const part of text.split('\n\n')) {
    blocks.push(fenced ? `${blocks.pop()}\n\n${part}` : part);
    if ((part.match(/^ *```/gm)?.length ?? 0) % 2 === 1) fenced = !fenced;
  }
  return blocks;
}

/** Markdown that is still arriving. */
export function StreamingMarkdown({ text }: { text: string }): ReactNode {
  return blocksOf(text).map((block, index) => <Markdown key={index} text={block} />);
}
