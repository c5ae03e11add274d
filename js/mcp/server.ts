/** How to reach an MCP server. */
export interface McpServer {
  /** Its Streamable HTTP endpoint. May be relative in a page. */
  url: string | URL;
  headers?: Record<string, string>;
  /** Replaces the global `fetch`, such as to add a token that expires. */
  fetch?: (url: string | URL, init?: RequestInit) => Promise<Response>;
  /** How long a request may go without an answer or a word of progress. Default 60,000. */
  timeoutMs?: number;
}
