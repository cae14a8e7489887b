import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import type { ContentBlock } from '../../../core/messages.ts';
import { type Tool, tool, type ToolContext } from '../../../core/tool.ts';
import { filePathSchema, locate, refusal, type Target, touching, type Workspace } from '../workspace.ts';
import { hashOf, type Knowledge, recall, remember } from './knowledge.ts';
import { MAX_LINE_LENGTH, MAX_LINES, type Page, readPage } from './page.ts';
import { readPdf } from './pdf.ts';
import { formatSize, MAX_FILE_BYTES, readWhole, sizeOf } from './regular-file.ts';

/** As base64 this is 5 MiB, the most that providers take. */
const MAX_IMAGE_BYTES = 3.75 * 1024 * 1024;
const HEAD_BYTES = 8192;

/** By content, since a provider rejects the whole request over an image of the wrong type. */
const IMAGE_SIGNATURES = Object.entries({
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xFF\xD8\xFF/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
});

const inputSchema = z.strictObject({
  file_path: filePathSchema,
  offset: z.int().min(1).default(1).describe('The first line to show, counted from 1'),
  limit: z.int().min(1).max(MAX_LINES).default(MAX_LINES).describe('How many lines to show'),
  pages: z.string().optional().describe('For a PDF: a page or a range, such as "3" or "1-5"'),
});
type Input = z.infer<typeof inputSchema>;

async function* chunksOf(workspace: Workspace, target: Target, signal: AbortSignal): AsyncIterable<Buffer> {
  for await (const chunk of workspace.backend.read(target.path)) {
    signal.throwIfAborted();
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  }
}

/** The start of a file, one character a byte. */
async function headOf(chunks: AsyncIterable<Buffer>): Promise<string> {
  let head = '';
  for await (const chunk of chunks) {
    head += chunk.toString('latin1', 0, HEAD_BYTES);
    if (head.length >= HEAD_BYTES) break;
  }
  return head;
}

/** Pages add up when each starts within what was seen before. */
function seenAfter(before: Knowledge['seen'], offset: number, page: Page): Knowledge['seen'] {
  if (before === 'all' || offset > before + 1) return before;
  if (page.firstCut !== undefined) return Math.max(before, page.firstCut - 1);
  return page.more ? Math.max(before, page.reached) : 'all';
}

function show(page: Page, { name }: Target, offset: number): string {
  if (page.reached === 0) return `[${name} is empty.]`;
  if (page.lines.length === 0)
    throw refusal(`${name} ends at line ${page.reached}, before offset ${offset}.`);

  let text = page.lines.join('\n');
  if (text.includes('\r'))
    text += '\n[There are lone CR characters here. Only LF and CRLF count as line ends.]';
  if (page.more) text += `\n[The file goes on. Read on with offset ${page.reached + 1}.]`;
  return text;
}

async function readText(
  workspace: Workspace,
  target: Target,
  input: Input,
  { state }: ToolContext,
): Promise<string> {
  const bytes = await readWhole(workspace, target, MAX_FILE_BYTES);
  const page = await readPage([bytes], input);
  const text = show(page, target, input.offset);

  const hash = hashOf(bytes);
  const known = recall(state, target.path);
  const seen = seenAfter(known?.hash === hash ? known.seen : 0, input.offset, page);
  remember(state, target.path, { hash, seen });
  return isUtf8(bytes)
    ? text
    : `${text}\n[This file is not UTF-8. Bytes that cannot be shown appear as \uFFFD.]`;
}

async function read(
  workspace: Workspace,
  input: Input,
  context: ToolContext,
): Promise<string | ContentBlock> {
  const target = await locate(workspace, input.file_path);
  const size = await sizeOf(workspace, target);
  if (size === undefined) throw refusal(`${target.name} does not exist. The workspace is ${workspace.cwd}.`);

  const head = await headOf(chunksOf(workspace, target, context.signal));
  if (head.startsWith('%PDF-')) {
    return readPdf(workspace, target, { pages: input.pages, signal: context.signal });
  }
  if (input.pages) throw refusal(`${target.name} is not a PDF. Use offset and limit, not pages.`);

  const image = IMAGE_SIGNATURES.find(([, signature]) => signature.test(head));
  if (image) {
    const bytes = await readWhole(workspace, target, MAX_IMAGE_BYTES);
    return { type: 'image', mediaType: image[0], data: bytes.toString('base64') };
  }
  if (/^(\xFF\xFE|\xFE\xFF)/.test(head)) {
    throw refusal(`${target.name} is UTF-16 or UTF-32 text. Convert it to UTF-8, for example with iconv.`);
  }
  if (head.includes('\0')) {
    throw refusal(`${target.name} is a binary file (${formatSize(size)}) and cannot be shown as UTF-8 text.`);
  }

  if (size <= MAX_FILE_BYTES) return readText(workspace, target, input, context);
  return show(await readPage(chunksOf(workspace, target, context.signal), input), target, input.offset);
}

/** The Read tool. */
export function readTool(workspace: Workspace): Tool<Input> {
  return tool({
    description:
      `Reads a text file as numbered lines, up to ${MAX_LINES} at a time, each cut at ${MAX_LINE_LENGTH} ` +
      'characters. Also shows PNG, JPEG, GIF and WebP images, and the text of PDFs. ' +
      'Read a file before you change it with Edit or Write.',
    inputSchema,
    readOnly: true,
    subjects: (input) => touching(workspace, 'read', input.file_path),
    preview: async (input) => ({ description: `Read ${(await locate(workspace, input.file_path)).name}` }),
    execute: (input, context) => read(workspace, input, context),
  });
}
