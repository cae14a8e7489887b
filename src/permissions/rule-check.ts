import { AgentError, messageOf } from '../core/errors.ts';
import type { Tools } from '../core/tool.ts';
import { parseRule, type Rule } from './rule.ts';

/** The tools at start-up. `complete` is false when toolsets may bring more. */
export interface KnownTools {
  tools: Tools;
  complete: boolean;
}

/** Parses a configured rule, and throws `invalid_config` if it could never match. */
export function checkedRule(list: string, text: string, known: KnownTools): Rule {
  try {
    const rule = parseRule(text);
    checkTool(rule, known);
    return rule;
  } catch (cause) {
    const message = `The ${list} rule ${JSON.stringify(text)} cannot match: ${messageOf(cause)}`;
    throw new AgentError('invalid_config', message, { cause });
  }
}

function checkTool(rule: Rule, { tools, complete }: KnownTools): void {
  const names = Object.keys(tools);
  const reporting = names.filter((name) => tools[name]?.subjects !== undefined);
  if (rule.access && reporting.length > 0) return;

  if (names.some((name) => rule.names(name))) {
    if (rule.whole || reporting.some((name) => rule.names(name))) return;
    throw new Error(`${rule.tool} reports no paths or commands for a pattern; did you mean "${rule.tool}"?`);
  }

  const suggest = (name: string): string => `did you mean "${rule.text.replace(rule.tool, name)}"?`;
  const lowered = parseRule(rule.tool.toLowerCase());
  const sameLetters = names.find((name) => lowered.names(name.toLowerCase()));
  if (sameLetters) throw new Error(`letter case matters; ${suggest(sameLetters)}`);

  if (/^mcp__/i.test(rule.tool)) {
    if (!rule.tool.startsWith('mcp__')) throw new Error(`letter case matters; ${suggest(lowered.tool)}`);
    if (!/\*|__.+__./.test(rule.tool)) throw new Error(`it names no tool; ${suggest(`${rule.tool}__*`)}`);
    if (!rule.whole) throw new Error(`MCP tools take no pattern; did you mean "${rule.tool}"?`);
  }
  if (!complete) return;

  const [nearest] = names
    .map((name) => ({ name, distance: editDistance(lowered.tool, name.toLowerCase()) }))
    .filter(({ distance }) => distance <= 2)
    .sort((a, b) => a.distance - b.distance);
  const listed = names.length > 0 ? `the tools are ${names.slice(0, 20).join(', ')}` : 'the agent has none';
  throw new Error(`no tool is named ${rule.tool}; ${nearest ? suggest(nearest.name) : listed}`);
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, column) => column);

  for (let line = 0; line < a.length; line++) {
    let left = line + 1;
    const above = row;
    row = above.map((cost, column) => {
      const diagonal = above[column - 1];
      if (diagonal === undefined) return left;
      return (left = Math.min(left + 1, cost + 1, diagonal + (a[line] === b[column - 1] ? 0 : 1)));
    });
  }
  return row[b.length] ?? 0;
}
