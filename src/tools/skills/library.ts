import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { parseSkillFile } from './skill-file.ts';
import { readText } from './text-file.ts';

/** A skill as the prompt lists it. */
export interface Skill {
  name: string;
  description: string;
  /** The path of its SKILL.md, in a folder whose links are resolved. */
  file: string;
}

type Warn = (message: string) => void;

const MAX_DEPTH = 6;
const MAX_FOLDERS = 10_000;

/** Folders that hold no skill, and no file of one. */
export function isClutter(name: string): boolean {
  return name.startsWith('.') || name === 'node_modules' || name === '__pycache__';
}

/** The SKILL.md files under a folder, nearest first. A skill's own folder is not searched for more. */
async function findSkillFiles(root: string, depth: number, warn: Warn): Promise<string[]> {
  const files: string[] = [];
  const seen = new Set<string>();

  async function visit(path: string): Promise<{ folder: string; file?: string; inner: string[] }> {
    try {
      const folder = await realpath(path);
      const entries = await readdir(folder, { withFileTypes: true });
      const names = entries.map(({ name }) => name).sort();
      const file = names.find((name) => name.toLowerCase() === 'skill.md');
      if (file) return { folder, file: join(folder, file), inner: [] };

      const inner = entries.filter((entry) => !entry.isFile() && !isClutter(entry.name));
      return { folder, inner: inner.map(({ name }) => join(folder, name)).sort() };
    } catch (error) {
      const linksToFile = path !== root && (error as NodeJS.ErrnoException).code === 'ENOTDIR';
      if (!linksToFile) warn(`The skills folder ${path} cannot be read: ${messageOf(error)}`);
      return { folder: path, inner: [] };
    }
  }

  let level = [root];
  for (let below = 0; below <= depth; below++) {
    if (seen.size + level.length > MAX_FOLDERS) {
      warn(`The search for skills under ${root} stopped: there are more than ${MAX_FOLDERS} folders`);
      break;
    }

    const visited = await Promise.all(level.map(visit));
    level = [];
    for (const { folder, file, inner } of visited) {
      if (seen.has(folder)) continue;
      seen.add(folder);
      if (file) files.push(file);
      for (const path of inner) level.push(path);
    }
  }
  return files;
}

/** The skills in some folders. A file is read again only when it has changed. */
export class Library {
  readonly #folders: readonly string[];
  readonly #depth: number;
  readonly #maxSkills: number;
  #cache = new Map<string, { version: string; skill: Skill | undefined }>();

  constructor(folders: readonly string[], options: { recursive: boolean; maxSkills: number }) {
    this.#folders = folders;
    this.#depth = options.recursive ? MAX_DEPTH : 1;
    this.#maxSkills = options.maxSkills;
  }

  /** The skills there are now, by lower-case name. Of two with one name, the earlier folder's counts. */
  async scan(warn: Warn): Promise<Map<string, Skill>> {
    const found = await Promise.all(this.#folders.map((folder) => findSkillFiles(folder, this.#depth, warn)));
    const files = [...new Set(found.flat())];
    const versions = await Promise.all(files.map(versionOf));
    const before = this.#cache;
    const skills = new Map<string, Skill>();
    this.#cache = new Map();

    for (const [index, file] of files.entries()) {
      if (skills.size === this.#maxSkills) {
        warn(`Only the first ${this.#maxSkills} skills are offered. Raise maxSkills for more`);
        break;
      }

      const version = versions[index] ?? '';
      const known = before.get(file);
      const skill = known?.version === version ? known.skill : await readSkill(file, warn);
      this.#cache.set(file, { version, skill });
      if (!skill) continue;

      const rival = skills.get(skill.name.toLowerCase());
      if (rival) warn(`The skill ${file} is skipped: ${rival.file} has the name "${rival.name}" already`);
      else skills.set(skill.name.toLowerCase(), skill);
    }
    return skills;
  }
}

function versionOf(file: string): Promise<string> {
  return stat(file).then(({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`, messageOf);
}

async function readSkill(file: string, warn: Warn): Promise<Skill | undefined> {
  try {
    const { name, description, hidden } = parseSkillFile(await readText(file));
    return hidden ? undefined : { name, description, file };
  } catch (error) {
    warn(`The skill ${file} is skipped: ${messageOf(error)}`);
    return undefined;
  }
}
