import type { StructuredPatchHunk } from 'diff';
import { keepHeadAndTail } from '../../../core/text.ts';

const CONTEXT_LINES = 3;
const MAX_DIFF_LENGTH = 40_000;
/** Past either of these, the changed region is shown as removed and added whole. */
const MAX_COMPARED_LENGTH = 2_000_000;
const MAX_COMPARING_MS = 250;

/** The texts without the lines that they share at either end, but for some context. */
function changedRegion(before: string, after: string): { old: string; next: string; skipped: number } {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start++;
  let shared = 0;
  while (shared < shorter - start && before.at(-1 - shared) === after.at(-1 - shared)) shared++;

  let end = before.length - shared;
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    start = start < 2 ? 0 : before.lastIndexOf('\n', start - 2) + 1;
    end = before.indexOf('\n', end) + 1 || before.length;
  }

  let skipped = 0;
  for (let at = 0; at < start; at = before.indexOf('\n', at) + 1) skipped++;
  const next = after.slice(start, end + after.length - before.length);
  return { old: before.slice(start, end), next, skipped };
}

function wholeHunk(old: string, next: string): StructuredPatchHunk {
  const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);
  const removed = linesOf(keepHeadAndTail(old, MAX_DIFF_LENGTH / 3)).map((line) => `-${line}`);
  const added = linesOf(keepHeadAndTail(next, MAX_DIFF_LENGTH / 3)).map((line) => `+${line}`);
  const lines = [...removed, ...added];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}

/** A unified diff for a person to read, bounded in time and size. `before` is undefined for a new file. */
export async function unifiedDiff(name: string, before: string | undefined, after: string): Promise<string> {
  const { structuredPatch, formatPatch, FILE_HEADERS_ONLY } = await import('diff');
  const { old, next, skipped } = changedRegion(before ?? '', after);
  const options = { context: CONTEXT_LINES, timeout: MAX_COMPARING_MS };
  const compared =
    old.length + next.length > MAX_COMPARED_LENGTH
      ? undefined
      : structuredPatch(name, name, old, next, undefined, undefined, options);

  const hunks = (compared?.hunks ?? [wholeHunk(old, next)]).map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + skipped,
    newStart: hunk.newStart + skipped,
  }));
  const names = { oldFileName: before === undefined ? '/dev/null' : name, newFileName: name };
  const patch = formatPatch(
    { ...names, oldHeader: undefined, newHeader: undefined, hunks },
    FILE_HEADERS_ONLY,
  );
  return keepHeadAndTail(patch.replaceAll('\r\n', '\n'), MAX_DIFF_LENGTH);
}
