import { StringDecoder } from 'node:string_decoder';
import { refusal, type Workspace } from '../workspace.ts';

/** How long Glob and Grep may take. */
export const SEARCH_TIMEOUT_MS = 30_000;

/** Which files a search visits. Last among the flags, so that no glob can bring version control back in. */
export const WALK_FLAGS = [
  '--hidden',
  '--no-require-git',
  ...['git', 'hg', 'svn', 'bzr', 'jj', 'sl'].map((system) => `--glob=!.${system}`),
];

/** One run of ripgrep. */
interface Search {
  /** Text from a model goes only after the `=` of a flag, so that it can never be a flag itself. */
  flags: readonly string[];
  paths: readonly string[];
  cwd: string;
  signal: AbortSignal;
  separator: '\0' | '\n';
  /** Takes each record of the output. Returning false ends the search. */
  take: (record: string) => boolean;
}

/** Runs a search. `skipped` says that some files could not be opened, without naming them. */
export async function ripgrep({ backend }: Workspace, search: Search): Promise<{ skipped: boolean }> {
  const decoder = new StringDecoder('utf8');
  const enough = new AbortController();
  let partial = '';

  // Even after `--`, a lone dash means standard input.
  const paths = search.paths.map((path) => (path === '-' ? './-' : path));
  const exit = await backend.ripgrep(['--no-config', '--no-messages', ...search.flags, '--', ...paths], {
    cwd: search.cwd,
    signal: AbortSignal.any([search.signal, enough.signal]),
    onOutput(chunk) {
      if (enough.signal.aborted) return;
      const records = (partial + decoder.write(chunk)).split(search.separator);
      partial = records.pop() ?? '';
      if (!records.every(search.take)) enough.abort();
    },
  });

  search.signal.throwIfAborted();
  if (enough.signal.aborted) return { skipped: false };
  if (exit.code === null) throw new Error(`The search was ended by ${exit.signal}.`);
  if (exit.code > 1 && exit.stderr) throw refusal(exit.stderr.replace(/^rg: /, '').trim());
  if (partial) search.take(partial);
  return { skipped: exit.code > 1 };
}
