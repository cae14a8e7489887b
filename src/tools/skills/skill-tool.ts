import { readdir, realpath } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';
import { type Tool, tool, type ToolContext } from '../../core/tool.ts';
import { toolResult } from '../../core/tool-result.ts';
import { isClutter, type Skill } from './library.ts';
import { parseSkillFile } from './skill-file.ts';
import { readText } from './text-file.ts';

type CanRead = ToolContext['canRead'];

const MAX_LISTED = 100;

/** The files that come with a skill, nearest first, as paths from its folder. */
async function listFiles(skill: Skill, canRead: CanRead): Promise<string[]> {
  const root = dirname(skill.file);
  const folders = [root];
  const files: string[] = [];

  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (isClutter(entry.name) || path === skill.file) continue;
      if (entry.isDirectory() && folders.length < MAX_LISTED) folders.push(path);
      if (entry.isFile() && canRead(path)) files.push(relative(root, path).replaceAll(sep, '/'));
      if (files.length === MAX_LISTED) return files;
    }
  }
  return files;
}

async function readAllowed(realPath: string, canRead: CanRead): Promise<string> {
  if (!canRead(realPath)) throw new Error('the permission rules forbid reading it');
  return readText(realPath);
}

async function loadBody(skill: Skill, canRead: CanRead): Promise<string> {
  const { body } = parseSkillFile(await readAllowed(await realpath(skill.file), canRead));
  const files = await listFiles(skill, canRead);
  if (files.length === 0) return body || skill.description;
  return `${body}\n\nThis skill is in ${dirname(skill.file)}, with these files:\n${files.join('\n')}`;
}

async function loadFile(skill: Skill, file: string, canRead: CanRead): Promise<string> {
  const folder = dirname(skill.file);
  function confine(path: string): string {
    const inner = relative(folder, path);
    if (isAbsolute(inner) || inner.split(sep).some(isClutter))
      throw new Error("it is not one of the skill's files");
    return path;
  }

  // Before resolving links too, so that the answer says nothing of what exists outside.
  return readAllowed(confine(await realpath(confine(resolve(folder, file)))), canRead);
}

/** The tool that loads a skill's instructions, or one of its files. `find` looks a skill up by name. */
export function skillTool(find: (name: string) => Skill | undefined): Tool {
  return tool({
    description: "Loads a skill's instructions, or one of the files that come with it.",
    inputSchema: z.object({
      skill: z.string().describe('The name of a skill in the list of skills'),
      file: z
        .string()
        .optional()
        .describe("A path from the skill's folder. Leave it out for the instructions"),
    }),
    readOnly: true,
    async execute({ skill: name, file }, { canRead }) {
      const skill = find(name);
      if (!skill)
        return toolResult(`There is no skill "${name}". Use a name from the list.`, { isError: true });

      try {
        return await (file ? loadFile(skill, file, canRead) : loadBody(skill, canRead));
      } catch (error) {
        const what = `${file || 'SKILL.md'} of the skill "${skill.name}"`;
        return toolResult(`Cannot load ${what}: ${messageOf(error)}`, { isError: true });
      }
    },
  });
}
