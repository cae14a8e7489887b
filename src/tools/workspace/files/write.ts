import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { type Tool, tool } from '../../../core/tool.ts';
import { filePathSchema, refusal, type Workspace } from '../workspace.ts';
import { type Change, changingFile, type KnownFile, textSchema } from './change.ts';
import { withEndingsOf } from './line-endings.ts';

const BOM = '\uFEFF';

const inputSchema = z.strictObject({
  file_path: filePathSchema.refine((path) => !path.endsWith('/'), 'must name a file, not a directory'),
  content: textSchema.describe('The whole content of the file'),
});
type Input = z.infer<typeof inputSchema>;

function plan({ content }: Input, name: string, file: KnownFile | undefined): Change {
  if (!file) return { bytes: Buffer.from(content), seen: 'all', report: `Created ${name}.` };

  if (file.seen !== 'all') {
    throw refusal(
      `${name} has been read only in part, and Write would replace all of it. ` +
        `Use Edit, or read on from offset ${file.seen + 1}. A line that Read cuts can only be changed with Edit.`,
    );
  }
  if (!isUtf8(file.bytes)) {
    throw refusal(`${name} is not UTF-8, so Write would lose the bytes that Read could not show. Use Edit.`);
  }

  // Read shows neither a BOM nor carriage returns, so leaving them out is no request to drop them.
  const old = file.bytes.toString();
  const bom = old.startsWith(BOM) && !content.startsWith(BOM) ? BOM : '';
  const text = content.includes('\r\n') ? bom + content : withEndingsOf(old, bom + content, '\n');
  const kept = text === content ? '' : ', keeping its line endings and any byte order mark';
  return { bytes: Buffer.from(text), seen: 'all', report: `Replaced ${name}${kept}.` };
}

/** The Write tool. */
export function writeTool(workspace: Workspace): Tool<Input> {
  return tool({
    description:
      'Creates a file, with its folders, or replaces one that you have read in full. ' +
      'To change part of a file, use Edit.',
    inputSchema,
    ...changingFile(workspace, 'Overwrite', plan),
  });
}
