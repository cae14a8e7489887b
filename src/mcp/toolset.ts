import type { Toolset } from '../core/tool.ts';
import { Catalog } from './catalog.ts';
import { type McpOptions, toSettings } from './options.ts';

/** The tools of one MCP server. */
export interface McpToolset extends Toolset {
  readonly name: string;
  /** Completes an OAuth sign-in with the code from its redirect. The tools are there at the next step. */
  finishAuth(code: string): Promise<void>;
  /** Ends the connection and every process of the server. The next `load` would start it afresh. */
  close(): Promise<void>;
}

/** Offers an MCP server's tools as `mcp__name__tool`. It connects when an agent first needs them. */
export function mcp(options: McpOptions): McpToolset {
  const settings = toSettings(options);
  let catalog = new Catalog(settings);
  let closing: Promise<unknown> | undefined;

  return {
    name: settings.name,
    load: ({ warn }) => catalog.load(warn),
    finishAuth: (code) => catalog.finishAuth(code),
    async close() {
      closing = Promise.all([closing, catalog.close()]);
      catalog = new Catalog(settings);
      await closing;
    },
  };
}
