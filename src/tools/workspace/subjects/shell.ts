import { AgentError, messageOf } from '../../../core/errors.ts';
import type { Subject } from '../../../core/permission.ts';
import { unknown, type Line } from './line.ts';
import { siteOf } from './paths.ts';

/** Linux passes no longer argument to a shell. */
const MAX_LINE_LENGTH = 131_072;
const MAX_WORDS = 10_000;
const MAX_ENTRIES = 200_000;

/** Everything that a shell line would run, read and write. `directories` are further working directories. */
export async function shellSubjects(
  command: string,
  cwd: string,
  options: { directories?: readonly string[] } = {},
): Promise<Subject[]> {
  if (command.length > MAX_LINE_LENGTH) return [notAnalysed(`it is over ${MAX_LINE_LENGTH} characters long`)];
  if (command.includes('\0')) return [notAnalysed('it holds a NUL character')];

  const [{ walkScript }, site] = await Promise.all([import('./walk.ts'), siteOf(cwd, options.directories)]);
  const line: Line = {
    site,
    quota: { entries: MAX_ENTRIES },
    words: MAX_WORDS,
    changed: false,
    relinked: false,
    written: new Set(),
    tracked: {},
  };
  const found: Subject[] = [];

  try {
    await walkScript(command, { line, directory: site.within.root, found, depth: 0 });
  } catch (error) {
    // A limit was passed or a path cannot be resolved. What was found until then still counts.
    if (!(error instanceof RangeError || error instanceof AgentError)) throw error;
    found.push(notAnalysed(messageOf(error)));
  }

  // A line without a command, such as a lone redirection, still says all that it does.
  return found.some(({ kind }) => kind === 'command')
    ? found
    : [...found, { kind: 'command', argv: [], transparent: true }];
}

function notAnalysed(why: string): Subject {
  return unknown('command', `The line was not analysed in full: ${why}.`);
}
