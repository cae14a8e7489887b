import { type ContentBlock, toBlocks } from '../core/messages.ts';
import { keepHeadAndTail } from '../core/text.ts';
import { textTokens } from './tokens.ts';

/** Text of about `limit` tokens at most, keeping its head and tail. */
export function fitTokens(text: string, limit: number, note?: string): string {
  if (text.length <= limit) return text;
  const tokens = textTokens(text);
  return tokens <= limit ? text : keepHeadAndTail(text, Math.floor((text.length * limit) / tokens), note);
}

/** A result as the model gets it: never empty, and within `limit` tokens. If it was cut, `whole` is its text. */
export function fitResult(
  blocks: readonly ContentBlock[],
  limit: number,
  note: string,
): { content: ContentBlock[]; whole?: string } {
  const content = blocks.filter((block) => block.type !== 'text' || /\S/.test(block.text));
  if (content.length === 0) return { content: toBlocks('(no output)') };

  const whole = content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
  const fitted = fitTokens(whole, limit, note);
  if (fitted === whole) return { content };
  return { content: [...toBlocks(fitted), ...content.filter((block) => block.type === 'image')], whole };
}
