import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { scriptedModel } from '../../testing/scripted-model.ts';
import type { Setup } from '../host.ts';
import { DEMO_FILES, demoScript } from './script.ts';

/** Puts the demonstration's project in a folder, keeping any file that is there, and gives its scripted model. */
export async function demoSetup(directory: string, { delayMs }: { delayMs: number }): Promise<Setup> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  for (const [name, content] of Object.entries(DEMO_FILES)) {
    if (!existsSync(join(directory, name))) await writeFile(join(directory, name), content);
  }

  const scripted = scriptedModel(demoScript, { id: 'demonstration', delayMs });
  return {
    config: {},
    model: {
      ...scripted,
      // A server may run for days, and nobody reads the requests that a scripted model keeps.
      generate: (request, options) =>
        scripted.generate(request, options).finally(() => scripted.requests.pop()),
    },
  };
}
