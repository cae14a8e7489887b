const MAX_LENGTH = 50_000;
/** In one paragraph. The parser's time grows with their square. */
const MAX_MARKS = 2000;
const DEEP_NESTING = /^[ \t]*(?:>[ \t]*|(?:[-+*]|\d{1,9}[.)])[ \t]+){20}/m;

/** Whether parsing a text as Markdown would stall the page, as a model that repeats one mark can. */
export function wouldStall(text: string): boolean {
  if (text.length > MAX_LENGTH || DEEP_NESTING.test(text)) return true;
  const marks = text.split('\n\n').map((paragraph) => paragraph.match(/[*_~[\]]/g)?.length ?? 0);
  return marks.reduce((sum, count) => sum + count ** 2, 0) > MAX_MARKS ** 2;
}
