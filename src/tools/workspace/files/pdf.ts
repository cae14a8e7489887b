import { commandEnvironment } from '../shell/environment.ts';
import { quote } from '../shell/quote.ts';
import { refusal, type Target, type Workspace } from '../workspace.ts';

/** Up to this many pages are shown without a range. */
const SHORT_PDF_PAGES = 10;
const MAX_PAGES = 20;
const MAX_TEXT_BYTES = 1024 * 1024;
const TIMEOUT_MS = 30_000;
const COMMAND_NOT_FOUND = 127;

function rangeOf(pages: string | undefined, total: number, name: string): { first: number; last: number } {
  if (!pages) {
    if (total <= SHORT_PDF_PAGES) return { first: 1, last: total };
    throw refusal(`${name} has ${total} pages. Choose up to ${MAX_PAGES} with pages, such as "1-5".`);
  }

  const [, from, to = from] = /^\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?$/.exec(pages) ?? [];
  const [first, last] = [Number(from), Math.min(Number(to), total)];
  if (first >= 1 && last >= first && last - first < MAX_PAGES) return { first, last };
  throw refusal(`pages must be one page or a range of up to ${MAX_PAGES}, between 1 and ${total}.`);
}

/** The text of a PDF. Poppler extracts it, so a hostile file is parsed in a process that can be confined and ended. */
export async function readPdf(
  { backend, cwd, env }: Workspace,
  { path, name }: Target,
  { pages, signal }: { pages: string | undefined; signal: AbortSignal },
): Promise<string> {
  async function poppler(command: string): Promise<string> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    const { code } = await backend.shell(command, {
      cwd,
      env: commandEnvironment(env),
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
      onOutput(chunk) {
        size += chunk.length;
        if (size <= MAX_TEXT_BYTES) chunks.push(chunk);
      },
    });

    signal.throwIfAborted();
    if (code === COMMAND_NOT_FOUND) throw refusal(`${name} is a PDF. Reading one needs Poppler's pdftotext.`);
    if (code !== 0) throw refusal(`${name} is a PDF that is damaged, locked or too complex to read.`);
    if (size > MAX_TEXT_BYTES) throw refusal(`These pages of ${name} hold too much text. Choose fewer.`);
    return Buffer.concat(chunks).toString();
  }

  // The last such line, since the document's own title comes earlier and could imitate it.
  const counts = (await poppler(`pdfinfo ${quote(path)}`)).matchAll(/^Pages: +(\d+)$/gm);
  const total = Number([...counts].at(-1)?.[1] ?? 1);
  const { first, last } = rangeOf(pages, total, name);

  const text = await poppler(`pdftotext -q -layout -f ${first} -l ${last} ${quote(path)} -`);
  return text
    .split('\f', last - first + 1)
    .map(
      (page, index) =>
        `[Page ${first + index} of ${total}]\n${page.trimEnd() || '[No text; it may be a scan.]'}`,
    )
    .join('\n\n');
}
