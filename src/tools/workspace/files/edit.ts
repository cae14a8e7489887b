import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { type Tool, tool } from '../../../core/tool.ts';
import { filePathSchema, refusal, type Workspace } from '../workspace.ts';
import { type Change, changingFile, checkSize, type KnownFile, textSchema } from './change.ts';
import { endingAt, withEndingsOf } from './line-endings.ts';

const MAX_MATCHES = 100_000;
/** Looking for a near miss copies the text several times. */
const MAX_DIAGNOSED_BYTES = 2 * 1024 * 1024;

const inputSchema = z.strictObject({
  file_path: filePathSchema,
  old_string: textSchema
    .min(1, 'cannot be empty; use Write to create or fill a file')
    .describe('The exact text to replace, without the line numbers that Read adds'),
  new_string: textSchema.describe('The text to put in its place'),
  replace_all: z.boolean().default(false).describe('Replace every occurrence'),
});
type Input = z.infer<typeof inputSchema>;

interface Span {
  start: number;
  end: number;
}

/** UTF-8 as one character a byte. Editing in this form keeps bytes that are not valid UTF-8. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** Where `wanted` occurs, taking CRLF and LF as equal. Overlaps count when looking for ambiguity. */
function findSpans(source: string, wanted: string, overlapping: boolean): Span[] {
  const plain = source.replaceAll('\r\n', '\n');
  const needle = wanted.replaceAll('\r\n', '\n');

  /** Maps rising positions in `plain` to positions in `source`. */
  function mapper(): (position: number) => number {
    let dropped = 0;
    let next = source.indexOf('\r\n');
    return (position) => {
      for (; next !== -1 && next - dropped < position; dropped++) next = source.indexOf('\r\n', next + 2);
      return position + dropped;
    };
  }

  const [startOf, endOf] = [mapper(), mapper()];
  const spans: Span[] = [];
  for (let at = plain.indexOf(needle); at !== -1 && spans.length <= MAX_MATCHES;) {
    spans.push({ start: startOf(at), end: endOf(at + needle.length) });
    at = plain.indexOf(needle, at + (overlapping && spans.length === 1 ? 1 : needle.length));
  }
  return spans;
}

/** Why text that the model believes to be in the file is not. */
function likelyCause(bytes: Buffer, wanted: string): string {
  if (!isUtf8(bytes) && /\P{ASCII}/u.test(wanted)) return 'The file is not UTF-8, so match only ASCII text.';
  if (/^ *\d+\t/.test(wanted)) return 'Leave out the line numbers that Read adds.';
  if (bytes.length === 0) return 'The file is empty, so use Write.';

  const text = bytes.toString('utf8', 0, MAX_DIAGNOSED_BYTES).replaceAll('\r\n', '\n');
  if (text.replaceAll('\r', '\n').includes(wanted))
    return 'Its lines end in a lone CR. Match within one line.';
  const trimmed = text.split('\n').map((line) => line.trimEnd());
  if (trimmed.join('\n').includes(wanted))
    return 'The file has spaces at the ends of those lines. Include them.';

  const squeeze = (value: string): string => value.replace(/\s+/g, '');
  if (squeeze(text).includes(squeeze(wanted))) return 'The file has it with different whitespace.';
  if (text.normalize().includes(wanted.normalize())) return 'The file composes its accents differently.';
  return 'Copy it exactly from what Read shows.';
}

function replaceSpans(source: string, spans: readonly Span[], old: string, next: string): string {
  const spellsEndings = old.includes('\r') || next.includes('\r');
  const lastNewline = source.lastIndexOf('\n');
  let newline = -1;
  let copied = 0;
  let result = '';

  for (const { start, end } of spans) {
    if (newline < start) newline = start > lastNewline ? lastNewline : source.indexOf('\n', start);
    const matched = source.slice(start, end);
    const literal = spellsEndings && matched === old;
    result += source.slice(copied, start);
    result += literal ? next : withEndingsOf(matched, next, endingAt(source, newline));
    copied = end;
  }
  return result + source.slice(copied);
}

function plan(input: Input, name: string, file: KnownFile | undefined): Change {
  if (!file) throw refusal(`${name} does not exist. Use Write to create it.`);
  if (input.old_string === input.new_string) throw refusal('old_string and new_string are the same.');

  const source = file.bytes.toString('latin1');
  const [old, next] = [asBytes(input.old_string), asBytes(input.new_string)];
  const spans = findSpans(source, old, !input.replace_all);
  const count = spans.length;

  if (count === 0) {
    throw refusal(`old_string was not found in ${name}. ${likelyCause(file.bytes, input.old_string)}`);
  }
  if (count > MAX_MATCHES) throw refusal(`old_string occurs more than ${MAX_MATCHES} times in ${name}.`);
  if (count > 1 && !input.replace_all) {
    throw refusal(`old_string occurs ${count} times in ${name}. Add text around it, or set replace_all.`);
  }
  if (/\P{ASCII}/u.test(next) && !isUtf8(file.bytes)) {
    throw refusal(`${name} is not UTF-8, so new_string must be ASCII. Anything else would mix encodings.`);
  }
  checkSize(name, source.length + count * (next.length - old.length));

  return {
    bytes: Buffer.from(replaceSpans(source, spans, old, next), 'latin1'),
    // Lines may have moved, so a count of those seen no longer holds.
    seen: file.seen === 'all' ? 'all' : 0,
    report: `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${name}.`,
  };
}

/** The Edit tool. */
export function editTool(workspace: Workspace): Tool<Input> {
  return tool({
    description:
      'Replaces exact text in a file that you have read. old_string must occur once, unless replace_all is ' +
      'set. Line endings are kept for you, and there is no need to read the file again between edits.',
    inputSchema,
    ...changingFile(workspace, 'Edit', plan),
  });
}
