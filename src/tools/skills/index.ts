import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { parseOrThrow } from '../../core/errors.ts';
import { TOOL_NAME, type Toolset, type ToolsetContents } from '../../core/tool.ts';
import { Library, type Skill } from './library.ts';
import { skillTool } from './skill-tool.ts';

/** The options of `skills`. */
export interface SkillsOptions {
  /** Look in nested folders too, six levels deep. False by default. */
  recursive?: boolean;
  /** How many skills are offered at most. 200 by default. */
  maxSkills?: number;
  /** How long the list is used before the folders are looked at again. 2 seconds by default. */
  refreshMs?: number;
  /** `Skill` by default. Two sets of skills that are on together need two names. */
  toolName?: string;
}

const folderSchema = z
  .union([z.string().min(1), z.instanceof(URL).refine(({ protocol }) => protocol === 'file:')], {
    error: 'expected a path or a file URL',
  })
  .transform((folder) =>
    typeof folder === 'string' ? resolve(folder.replace(/^~(?=$|[/\\])/, homedir)) : fileURLToPath(folder),
  );

const optionsSchema = z.strictObject({
  recursive: z.boolean().default(false),
  maxSkills: z.int().positive().default(200),
  refreshMs: z.union([z.number().nonnegative(), z.literal(Infinity)]).default(2000),
  toolName: z.string().regex(TOOL_NAME, 'expected 1 to 64 letters, digits, "_" or "-"').default('Skill'),
});

function promptFor(skills: Iterable<Skill>, toolName: string): string | undefined {
  const lines = [...skills].map(({ name, description }) => `- ${name}: ${description}`).sort();
  if (lines.length === 0) return undefined;

  const advice = `When a task matches one of these skills, first load it with the ${toolName} tool, then follow it.`;
  return `${advice}\n${lines.join('\n')}`;
}

/**
 * Lists the skills in some folders in the prompt, and adds a tool that loads one. A skill is a folder with a
 * SKILL.md whose front matter has a name and a description.
 */
export function skills(
  folders: string | URL | readonly (string | URL)[],
  options: SkillsOptions = {},
): Toolset {
  const paths = parseOrThrow(
    z.array(folderSchema),
    [folders].flat(),
    'invalid_config',
    'Invalid skills folder',
  );
  const settings = parseOrThrow(optionsSchema, options, 'invalid_config', 'Invalid skills options');
  const library = new Library(paths, settings);

  let current = new Map<string, Skill>();
  let contents: ToolsetContents = { tools: {} };
  let warnings = new Set<string>();
  let scanning: Promise<ToolsetContents> | undefined;
  let dueAt = 0;
  const tools = {
    [settings.toolName]: skillTool((name) => current.get(name.trim().normalize().toLowerCase())),
  };

  async function scan(warn: (message: string) => void): Promise<ToolsetContents> {
    const problems = new Set<string>();
    current = await library.scan((problem) => problems.add(problem));
    dueAt = performance.now() + settings.refreshMs;

    for (const problem of problems) if (!warnings.has(problem)) warn(problem);
    warnings = problems;

    const instructions = promptFor(current.values(), settings.toolName);
    if (instructions !== contents.instructions)
      contents = instructions ? { tools, instructions } : { tools: {} };
    return contents;
  }

  return {
    load({ warn }) {
      if (performance.now() < dueAt) return contents;
      scanning ??= scan(warn).finally(() => (scanning = undefined));
      return scanning;
    },
  };
}
