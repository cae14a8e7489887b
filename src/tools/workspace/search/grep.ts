import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { toJsonSchema } from '../../../core/schema.ts';
import { type Tool, tool, type ToolContext } from '../../../core/tool.ts';
import { argumentSchema, locate, refusal, type Target, touching, type Workspace } from '../workspace.ts';
import { foundIn, Listing, oneLine, pagingShape } from './listing.ts';
import { ripgrep, SEARCH_TIMEOUT_MS, WALK_FLAGS } from './ripgrep.ts';

const MAX_COLUMNS = 500;
const MAX_FILES = 1_000_000;
/** The file names that one command line takes, in characters. */
const MAX_BATCH_LENGTH = 24_000;

const lines = z.int().min(0).max(1000).optional();
const shownSchema = z.strictObject({
  pattern: argumentSchema.max(10_000).describe("A regular expression in ripgrep's syntax"),
  path: argumentSchema.optional().describe('The file or folder to search. The workspace by default'),
  glob: argumentSchema.max(1000).optional().describe('Only files like this, such as "*.{ts,tsx}"'),
  type: argumentSchema.max(100).optional().describe('Only files of this ripgrep type, such as "py"'),
  output_mode: z
    .enum(['files_with_matches', 'files', 'content', 'count'])
    .default('files_with_matches')
    .describe('The names of matching files, the matching lines, or their number in each file'),
  '-A': lines.describe('Lines to show after each match, in content mode'),
  '-B': lines.describe('Lines to show before each match, in content mode'),
  '-C': lines.describe('Lines to show around each match, in content mode'),
  context: lines.describe('The same as -C'),
  n: z.boolean().default(true).describe('Show line numbers, in content mode'),
  i: z.boolean().default(false).describe('Ignore letter case'),
  multiline: z.boolean().default(false).describe('Let a match, and ".", span lines'),
  ...pagingShape,
});

/** Models often write these two as they would on a command line. */
const inputSchema = shownSchema.extend({ '-n': z.boolean().optional(), '-i': z.boolean().optional() });
type Input = z.infer<typeof inputSchema>;

/** A file that matches. `count` is known in count mode. */
interface Hit extends Target {
  count: number | undefined;
}

/** Lets each newline outside a character class match CRLF too, which `--crlf` does only for `$`. */
function withAnyNewline(pattern: string): string {
  const tokens = /\[(?:\[:\w+:]|\\.|[^\\[\]])*]|\\.|\n/gs;
  return pattern.replace(tokens, (token) => (token === '\\n' || token === '\n' ? '(?:\\r?\\n)' : token));
}

function matchFlags(input: Input): string[] {
  const pattern = input.multiline ? withAnyNewline(input.pattern) : input.pattern;
  const flags = [`--regexp=${pattern}`, '--crlf', '--with-filename'];
  if (input['-i'] ?? input.i) flags.push('--ignore-case');
  if (input.multiline) flags.push('--multiline', '--multiline-dotall');
  return flags;
}

/** The folder to run ripgrep in, and what to search there. */
async function startOf(workspace: Workspace, given = '.'): Promise<{ root: Target; path: string }> {
  const target = await locate(workspace, given);
  const info = await workspace.backend.stat(target.path);
  if (!info) throw refusal(`${target.name} does not exist.`);
  if (info.kind === 'special') throw refusal(`${target.name} is a device, pipe or socket.`);
  if (info.kind === 'directory') return { root: target, path: '.' };
  return {
    root: { path: dirname(target.path), name: dirname(target.name) },
    path: `./${basename(target.path)}`,
  };
}

/** The files that match and may be shown. They are found in parallel, then sorted so that pages are stable. */
async function findHits(
  workspace: Workspace,
  input: Input,
  { signal, canRead }: ToolContext,
): Promise<{ hits: Iterable<Hit>; skipped: boolean }> {
  const { root, path } = await startOf(workspace, input.path);
  const counting = input.output_mode === 'count';
  const flags = [...matchFlags(input), '--null', counting ? '--count' : '--files-with-matches'];
  if (input.glob) flags.push(`--glob=${input.glob}`);
  if (input.type) flags.push(`--type=${input.type}`);

  const records: string[] = [];
  const { skipped } = await ripgrep(workspace, {
    flags: [...flags, ...WALK_FLAGS],
    paths: [path],
    cwd: root.path,
    signal,
    separator: '\0',
    take: (record) => records.push(record) <= MAX_FILES,
  });
  if (records.length > MAX_FILES) throw refusal(`Over ${MAX_FILES} files match. Narrow the search.`);

  // Counts come as "path NUL count LF", and only the NUL cannot be part of a path.
  const counts = new Map<string, number>();
  for (let index = 1; counting && index < records.length; index++) {
    const [file = '', next = ''] = [records[index - 1], records[index]];
    counts.set(index === 1 ? file : file.slice(file.indexOf('\n') + 1), Number.parseInt(next));
  }

  function* hits(): Iterable<Hit> {
    for (const printed of (counting ? [...counts.keys()] : records).sort()) {
      const file = foundIn(root, printed);
      if (canRead(file.path)) yield { ...file, count: counts.get(printed) };
    }
  }
  return { hits: hits(), skipped };
}

function* batchesOf(hits: Iterable<Hit>): Iterable<string[]> {
  let batch: string[] = [];
  let length = 0;
  for (const { name } of hits) {
    batch.push(name);
    length += name.length + 1;
    if (length < MAX_BATCH_LENGTH) continue;
    yield batch;
    [batch, length] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Lines come from a second search of the permitted files alone, which stops when the page is full. */
async function listLines(
  workspace: Workspace,
  input: Input,
  { hits, listing, signal }: { hits: Iterable<Hit>; listing: Listing; signal: AbortSignal },
): Promise<void> {
  const around = input['-C'] ?? input.context ?? 0;
  const flags = [
    ...matchFlags(input),
    '--threads=1',
    `--max-columns=${MAX_COLUMNS}`,
    '--max-columns-preview',
    `--before-context=${input['-B'] ?? around}`,
    `--after-context=${input['-A'] ?? around}`,
    (input['-n'] ?? input.n) ? '--line-number' : '--no-line-number',
  ];
  const take = (line: string): boolean => listing.add(line.replace(/\r$/, ''));

  for (const paths of batchesOf(hits)) {
    const { skipped } = await ripgrep(workspace, {
      flags,
      paths,
      cwd: workspace.cwd,
      signal,
      separator: '\n',
      take,
    });
    listing.skipped ||= skipped;
    if (listing.full) return;
  }
}

async function grep(workspace: Workspace, input: Input, context: ToolContext): Promise<string> {
  const { hits, skipped } = await findHits(workspace, input, context);
  const listing = new Listing(input.offset, input.head_limit);
  listing.skipped = skipped;

  if (input.output_mode === 'content') {
    await listLines(workspace, input, { hits, listing, signal: context.signal });
  } else {
    for (const { name, count } of hits) {
      if (!listing.add(count ? `${oneLine(name)}:${count}` : oneLine(name))) break;
    }
  }
  return listing.text('[No matches.]');
}

/** The Grep tool. */
export function grepTool(workspace: Workspace): Tool<Input> {
  return tool({
    description:
      'Searches the contents of files with ripgrep, in order of path. ' +
      'Hidden files are included. Binary files and those that .gitignore covers are not.',
    inputSchema,
    jsonSchema: toJsonSchema(shownSchema),
    readOnly: true,
    timeoutMs: SEARCH_TIMEOUT_MS,
    subjects: ({ path = '.' }) => touching(workspace, 'search', path),
    preview: async ({ pattern, path = '.' }) => ({
      description: `Search ${(await locate(workspace, path)).name} for ${pattern}`,
    }),
    execute: (input, context) => grep(workspace, input, context),
  });
}
