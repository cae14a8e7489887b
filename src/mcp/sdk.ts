// The only file that imports the MCP SDK. It is loaded with the first connection.
export { type OAuthClientProvider, UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
export { Client } from '@modelcontextprotocol/sdk/client/index.js';
export { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
export { getDefaultEnvironment } from '@modelcontextprotocol/sdk/client/stdio.js';
export {
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
  StreamableHTTPError,
} from '@modelcontextprotocol/sdk/client/streamableHttp.js';
export type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
export {
  CreateTaskResultSchema,
  type ElicitRequestParams,
  ElicitRequestSchema,
  type ElicitResult,
  type JSONRPCMessage,
  type JSONRPCRequest,
  McpError,
  ProgressNotificationSchema,
  type RequestId,
  ResultSchema,
  TaskStatusNotificationSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
