import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Stages a restart: runs the calling script in one process and then in another, and returns only in those two.
 * All that they share is a temporary folder.
 */
export function inTwoProcesses(): { first: boolean; folder: string } {
  const [, script = '', turn, shared] = process.argv;
  if (shared) return { first: turn === '1', folder: shared };

  const folder = mkdtempSync(join(tmpdir(), 'agentchart-'));
  const succeeded = ['1', '2'].every((next) => {
    console.log(`--- Process ${next}`);
    const args = [...process.execArgv, script, next, folder];
    return spawnSync(process.execPath, args, { stdio: 'inherit' }).status === 0;
  });
  rmSync(folder, { recursive: true });
  process.exit(succeeded ? 0 : 1);
}
