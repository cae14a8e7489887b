import { z } from 'zod';
import { parseOrThrow } from '../core/errors.ts';
import type { Connection } from './connection.ts';

const MAX_PAGES = 1000;
const MAX_TOOLS = 5000;

// Servers written in Go send an empty list as null.
const pageSchema = z.object({ tools: z.array(z.unknown()).nullable(), nextCursor: z.string().nullish() });

const listedToolSchema = z.object({
  name: z.string().min(1),
  title: z.string().optional().catch(undefined),
  description: z.string().optional().catch(undefined),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.boolean() }).optional().catch(undefined),
  execution: z.object({ taskSupport: z.string() }).optional().catch(undefined),
});

/** A tool as a server lists it. Its schema is not checked yet. */
type ListedTool = z.infer<typeof listedToolSchema>;

/** All that a server offers. */
export interface Listing {
  tools: ListedTool[];
  instructions: string | undefined;
}

/** Reads every page. Of two tools with one name the first counts, and a cursor seen before ends the list. */
export async function readListing(connection: Connection, warn: (problem: string) => void): Promise<Listing> {
  const tools = new Map<string, ListedTool>();
  const cursors = new Set<string | undefined>();
  let cursor: string | undefined;

  while (!cursors.has(cursor)) {
    if (cursors.size === MAX_PAGES) throw new Error(`it lists more than ${MAX_PAGES} pages of tools`);
    cursors.add(cursor);

    const page = parseOrThrow(
      pageSchema,
      await connection.listTools(cursor),
      'invalid_input',
      'bad tool list',
    );
    for (const raw of page.tools ?? []) {
      const { data: tool } = listedToolSchema.safeParse(raw);
      if (!tool) warn('a tool without a name is disabled');
      else if (!tools.has(tool.name)) tools.set(tool.name, tool);
      if (tools.size > MAX_TOOLS) throw new Error(`it lists more than ${MAX_TOOLS} tools`);
    }
    cursor = page.nextCursor || undefined;
  }

  // In one order whatever the server's, so that the prompt's prefix stays the same.
  const sorted = [...tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  return { tools: sorted, instructions: connection.instructions };
}
