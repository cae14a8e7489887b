/** The most lines on a page, and the most characters of each. */
export const MAX_LINES = 2000;
export const MAX_LINE_LENGTH = 2000;
const MAX_PAGE_LENGTH = 100_000;
/** Enough to tell that a line is too long, however many bytes its characters take. */
const MAX_LINE_BYTES = 4 * MAX_LINE_LENGTH;
const NEWLINE = 0x0a;

/** A run of numbered lines. */
export interface Page {
  lines: string[];
  /** Whether the file goes on after the page. */
  more: boolean;
  /** How many lines were passed or shown. */
  reached: number;
  /** The number of the first line that was too long to show whole. */
  firstCut: number | undefined;
}

/** Takes `limit` lines from line `offset` on, holding no more than the page in memory. */
export async function readPage(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  { offset, limit }: { offset: number; limit: number },
): Promise<Page> {
  const page: Page = { lines: [], more: false, reached: 0, firstCut: undefined };
  const line = Buffer.alloc(MAX_LINE_BYTES);
  let lineBytes = 0;
  let pageLength = 0;
  let midLine = false;

  function endLine(): void {
    page.reached++;
    if (page.reached < offset) return;

    let text = line.toString('utf8', 0, lineBytes).replace(/\r$/, '');
    if (page.reached === 1) text = text.replace(/^\uFEFF/, '');
    if (text.length > MAX_LINE_LENGTH) {
      text = `${text.slice(0, MAX_LINE_LENGTH).replace(/[\uD800-\uDBFF]$/, '')} [… line cut]`;
      page.firstCut ??= page.reached;
    }

    const numbered = `${String(page.reached).padStart(6)}\t${text}`;
    page.lines.push(numbered);
    pageLength += numbered.length + 1;
    lineBytes = 0;
  }

  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      if (page.lines.length === limit || pageLength >= MAX_PAGE_LENGTH) return { ...page, more: true };

      const newline = chunk.indexOf(NEWLINE, start);
      midLine = newline === -1;
      const end = midLine ? chunk.length : newline;
      if (page.reached + 1 >= offset) lineBytes += chunk.copy(line, lineBytes, start, end);
      if (!midLine) endLine();
      start = end + 1;
    }
  }

  if (midLine) endLine();
  return page;
}
