import { giveConsent } from '../config/consent.ts';
import { projectConfig } from '../config/load.ts';
import { inertJson } from '../inert.ts';
import { print, tell } from '../output.ts';

/** `agentchart trust`: agrees to this project's risky settings as they are now, and prints them. */
export async function trust(): Promise<void> {
  const { path, risky } = await projectConfig(process.cwd());
  if (Object.keys(risky).length === 0) return tell(`Nothing in ${path} needs consent.`);

  await giveConsent(path, risky);
  tell(`These settings in ${path} will be used until they change:`);
  print(inertJson(risky, 2));
}
