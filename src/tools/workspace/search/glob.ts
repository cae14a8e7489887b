import { z } from 'zod';
import { type Tool, tool, type ToolContext } from '../../../core/tool.ts';
import { argumentSchema, locate, refusal, touching, type Workspace } from '../workspace.ts';
import { foundIn, Listing, oneLine, pagingShape } from './listing.ts';
import { ripgrep, SEARCH_TIMEOUT_MS, WALK_FLAGS } from './ripgrep.ts';

/** Matching backtracks at each wildcard. */
const MAX_WILDCARDS = 8;

const inputSchema = z.strictObject({
  pattern: argumentSchema
    .max(1000)
    .refine(
      (pattern) => pattern.split(/\*+/).length <= MAX_WILDCARDS + 1,
      `has over ${MAX_WILDCARDS} wildcards`,
    )
    .describe('Such as "src/**/*.{ts,tsx}". * stays within a folder, and ** crosses folders'),
  path: argumentSchema.optional().describe('The folder to search. The workspace by default'),
  ...pagingShape,
});
type Input = z.infer<typeof inputSchema>;

/** Moves the pattern's plain leading folders into the path, so that permissions judge the place really searched. */
function split({ pattern, path = '.' }: Input): { folder: string; glob: string } {
  const base = /^[^*?[{\\]*\//.exec(pattern)?.[0] ?? '';
  const folder = /^~?\//.test(base) ? base : `${path}/${base}`;
  return { folder, glob: pattern.slice(base.length).replace(/(^|\/)$/, '$1*') };
}

/** Flags that spare ripgrep the files which cannot match. Its own `--glob` would let ignored files in. */
function narrowing(glob: string): string[] {
  const flags = glob.includes('**') ? [] : [`--max-depth=${glob.split('/').length}`];
  const name = glob.slice(glob.lastIndexOf('/') + 1);
  const simple = /^([\w.*-]|\{\w+(,\w+)+\})+$/.test(name) && !name.includes('**');
  return simple ? [...flags, `--type-add=wanted:${name}`, '--type=wanted'] : flags;
}

async function find(workspace: Workspace, input: Input, { signal, canRead }: ToolContext): Promise<string> {
  const { folder, glob } = split(input);
  const root = await locate(workspace, folder);
  const info = await workspace.backend.stat(root.path);
  if (info?.kind !== 'directory') throw refusal(`There is no directory ${root.name}.`);

  const { default: picomatch } = await import('picomatch');
  // Parentheses are common in folder names, and picomatch would take them for groups.
  const escaped = glob.replace(/(?<!\\)[()|]/g, '\\$&');
  const matcher = picomatch.makeRe(escaped, { dot: true, nonegate: true, posix: true, flags: 's' });

  const listing = new Listing(input.offset, input.head_limit);
  const { skipped } = await ripgrep(workspace, {
    flags: ['--files', '--null', '--sortr=modified', ...narrowing(glob), ...WALK_FLAGS],
    paths: ['.'],
    cwd: root.path,
    signal,
    separator: '\0',
    take(printed) {
      if (!matcher.test(printed.slice(2))) return true;
      const file = foundIn(root, printed);
      return !canRead(file.path) || listing.add(oneLine(file.name));
    },
  });
  listing.skipped = skipped;
  return listing.text('[No files match.]');
}

/** The Glob tool. */
export function globTool(workspace: Workspace): Tool<Input> {
  return tool({
    description:
      'Finds files by a pattern of their path, newest first. ' +
      'Files that .gitignore covers are left out, unless the search starts inside an ignored folder.',
    inputSchema,
    readOnly: true,
    timeoutMs: SEARCH_TIMEOUT_MS,
    subjects: (input) => touching(workspace, 'search', split(input).folder),
    async preview(input) {
      const { folder, glob } = split(input);
      return { description: `List files like ${glob} in ${(await locate(workspace, folder)).name}` };
    },
    execute: (input, context) => find(workspace, input, context),
  });
}
