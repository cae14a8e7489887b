import { createHash } from 'node:crypto';

const MAX_LENGTH = 64;
const ALIAS_ENDING = /--[\da-f]{10}$/;

/**
 * A name that every provider accepts. It depends on nothing but its two arguments, so whatever else a server
 * lists, now or later, a rule or a pending approval keeps meaning the same tool.
 */
export function toolName(server: string, tool: string): string {
  const plain = `mcp__${server}__${tool}`;
  // A name that looks like an alias gets one too, or it could take the place of another tool's.
  if (plain.length <= MAX_LENGTH && /^[\w-]+$/.test(tool) && !ALIAS_ENDING.test(tool)) return plain;

  const ending = `--${createHash('sha256').update(tool, 'utf16le').digest('hex').slice(0, 10)}`;
  return plain.slice(0, MAX_LENGTH - ending.length).replaceAll(/[^\w-]/g, '_') + ending;
}
