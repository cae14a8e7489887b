import type { Subject } from '../../../core/permission.ts';

/** Everything that a shell line would run, read and write. */
export async function shellSubjects(
  _command: string,
  _cwd: string,
  _options: { directories?: readonly string[] } = {},
): Promise<Subject[]> {
  return [{ kind: 'unknown', hides: 'command', reason: 'The line was not analysed.' }];
}
