import type { CallPreview } from '../../../core/permission.ts';

/** A shell line in a person's terms. */
export async function previewShell(command: string, _cwd: string): Promise<CallPreview> {
  return { command, description: 'Runs a shell command.' };
}
