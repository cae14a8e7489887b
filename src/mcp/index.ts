export { mcpServers, type McpServersConfig, mcpServersSchema } from './config.ts';
export type { McpHttpOptions, McpOptions, McpStdioOptions } from './options.ts';
export { mcp, type McpToolset } from './toolset.ts';
