import type { PathSubject } from '../core/permission.ts';
import { parseCommandPattern, type CommandPattern } from './command-pattern.ts';
import { parsePathPattern, type PathPattern } from './path-pattern.ts';
import { ANY, matchesText } from './wildcard.ts';

/** One allow, ask or deny rule. */
export interface Rule {
  text: string;
  /** The tool's name as written, perhaps with wildcards. */
  tool: string;
  names(tool: string): boolean;
  /** It has no pattern, so it is about every call. */
  whole: boolean;
  /** The kind of access that it governs by whichever tool. */
  access?: PathSubject['kind'];
  path?: PathPattern;
  command?: CommandPattern;
}

const ACCESS = new Map<string, PathSubject['kind']>([
  ['Read', 'read'],
  ['Edit', 'write'],
  ['Write', 'write'],
]);

/** Parses `Tool` or `Tool(pattern)`. Throws a `SyntaxError` that says what is wrong with it. */
export function parseRule(text: string): Rule {
  const [, tool, inner] = /^([\w*-]+)(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  if (tool === undefined) {
    const [, name, rest] = /^\s*([\w*-]+)[\s:(]+(.+?)\)?\s*$/.exec(text) ?? [];
    throw new SyntaxError(`write Tool or Tool(pattern)${name ? `; did you mean "${name}(${rest})"?` : ''}`);
  }

  const wildcard = tool.split('').map((letter) => (letter === '*' ? ANY : letter));
  const names = tool.includes('*')
    ? (name: string) => matchesText(wildcard, name)
    : (name: string) => name === tool;
  const rule = { text, tool, names, access: ACCESS.get(tool) };

  const pattern = inner?.replace(/^\s+|(?<!\\)\s+$/g, '');
  if (pattern === '') throw new SyntaxError(`its pattern is empty; did you mean "${tool}"?`);
  if (pattern === undefined || pattern === '*') {
    return { ...rule, whole: true, path: rule.access && parsePathPattern('**') };
  }
  return { ...rule, whole: false, ...parsePattern(tool, pattern) };
}

function parsePattern(tool: string, pattern: string): Pick<Rule, 'path' | 'command'> {
  if (tool === 'Bash') return { command: parseCommandPattern(pattern) };
  if (ACCESS.has(tool) || tool === 'Grep' || tool === 'Glob') return { path: parsePathPattern(pattern) };

  // Any other tool may report either kind of subject, so the pattern is read in each way that makes sense.
  let path: PathPattern;
  try {
    path = parsePathPattern(pattern);
  } catch {
    return { command: parseCommandPattern(pattern) };
  }
  try {
    return { path, command: parseCommandPattern(pattern) };
  } catch {
    return { path };
  }
}

/** Whether a rule's path pattern is about this access by this tool. */
export function governs(rule: Rule, tool: string, kind: PathSubject['kind']): boolean {
  return rule.path !== undefined && (rule.access ? rule.access === kind : rule.names(tool));
}
