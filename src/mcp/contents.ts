import { messageOf } from '../core/errors.ts';
import { keepHeadAndTail } from '../core/text.ts';
import type { Tools, ToolsetContents } from '../core/tool.ts';
import { callTool } from './call.ts';
import { toInputSchema } from './input-schema.ts';
import type { Listing } from './listing.ts';
import type { Settings } from './options.ts';
import type { Server } from './server.ts';
import { toolName } from './tool-name.ts';

/** For a description, and for a server's instructions: both are sent with every request. */
const MAX_PROSE = 8000;

/** Turns what a server lists into tools. A tool that cannot be used is left out alone, with a warning. */
export async function toContents(
  listing: Listing,
  server: Server,
  settings: Settings,
  warn: (problem: string) => void,
): Promise<ToolsetContents> {
  const { include, exclude = [], trustReadOnlyHint = true } = settings;
  const tools: Tools = {};
  const unavailable: Record<string, string> = {};

  for (const name of [...(include ?? []), ...exclude]) {
    if (!listing.tools.some((tool) => tool.name === name))
      warn(`it has no tool "${name}" to include or exclude`);
  }

  for (const listed of listing.tools) {
    if (exclude.includes(listed.name) || (include && !include.includes(listed.name))) continue;

    const name = toolName(settings.name, listed.name);
    const hinted = trustReadOnlyHint && listed.annotations?.readOnlyHint === true;
    const request = { name: listed.name, asTask: listed.execution?.taskSupport === 'required' };
    try {
      tools[name] = {
        description: keepHeadAndTail(listed.description || listed.title || listed.name, MAX_PROSE),
        inputSchema: await toInputSchema(listed.inputSchema),
        ...(hinted && { readOnlyHint: true, concurrencySafe: true }),
        execute: (input, context) => callTool(server, settings, { ...request, arguments: input }, context),
      };
    } catch (error) {
      const why = `is disabled, because its input schema is unusable: ${messageOf(error).split('\n')[0]}`;
      unavailable[name] = `This tool ${why}.`;
      warn(`the tool ${JSON.stringify(listed.name)} ${why}`);
    }
  }

  const advice = settings.instructions === false ? undefined : listing.instructions?.trim();
  if (!advice || Object.keys(tools).length === 0) return { tools, unavailable };

  const heading = `The MCP server "${settings.name}" says this about its tools (mcp__${settings.name}__*):`;
  return { tools, unavailable, instructions: `${heading}\n${keepHeadAndTail(advice, MAX_PROSE)}` };
}
