import type {
  CallToolResult,
  Client,
  StreamableHTTPClientTransport,
  Tool,
} from "@modelcontextprotocol/client";
import { describe, RipienoError } from "../error.ts";
import { missingPeer } from "../shared/missing-peer.ts";
import type { McpServer } from "./server.ts";

interface Link {
  client: Client;
  transport: StreamableHTTPClientTransport;
  calls: Set<Promise<unknown>>;
}

/** How long `close` waits for the server to take its leave. */
const FAREWELL_MS = 2000;

/** One MCP session, which is started again if the server forgets it. */
export class Connection {
  readonly #server: McpServer;
  readonly #url: URL;
  #link: Promise<Link> | undefined;
  #closed = false;

  constructor(server: McpServer) {
    this.#server = server;
    this.#url = parseUrl(server.url);
  }

  /** For messages, so without the path and the query: hosted servers put keys in both. */
  get address(): string {
    return this.#url.origin;
  }

  async list(signal: AbortSignal | undefined): Promise<{ tools: Tool[]; instructions: string | undefined }> {
    const { client } = await this.#open(signal);
    const { tools } = await client.listTools(undefined, { signal, timeout: this.#server.timeoutMs });
    return { tools, instructions: client.getInstructions() };
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    // A server reports progress only to a caller that listens for it.
    const options = {
      signal,
      timeout: this.#server.timeoutMs,
      resetTimeoutOnProgress: true,
      onprogress() {},
    };
    const send = ({ client }: Link): Promise<CallToolResult> =>
      client.callTool({ name, arguments: args }, options);
    const opening = this.#open();
    const link = await opening;
    const hadSession = link.transport.sessionId !== undefined;
    const sent = send(link);
    link.calls.add(sent);
    try {
      return await sent;
    } catch (error) {
      // The protocol's word for an expired session. The call did not run, so it can be sent again.
      if (!hadSession || (error as { status?: number }).status !== 404) throw error;
      if (this.#link === opening) {
        this.#link = undefined;
        // Closing at once would fail the other calls before they get their own 404.
        void Promise.allSettled(link.calls).then(() => link.client.close());
      }
      return await send(await this.#open());
    } finally {
      link.calls.delete(sent);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    const opening = this.#link;
    this.#link = undefined;
    const link = await opening?.catch(() => undefined);
    if (!link) return;
    const timer = setTimeout(() => link.client.close(), FAREWELL_MS);
    // A server that is gone has no session to end.
    await link.transport.terminateSession().catch(() => {});
    clearTimeout(timer);
    await link.client.close();
  }

  async #connect(signal: AbortSignal | undefined): Promise<Link> {
    const sdk = await import("@modelcontextprotocol/client").catch((cause: unknown) => {
      throw missingPeer("mcp", "@modelcontextprotocol/client", cause);
    });
    const { headers, fetch, timeoutMs } = this.#server;
    const transport = new sdk.StreamableHTTPClientTransport(this.#url, { requestInit: { headers }, fetch });
    const client = new sdk.Client(
      { name: "ripieno", version: "1" },
      { versionNegotiation: { mode: "auto" } },
    );
    await client.connect(transport, { signal, timeout: timeoutMs });
    return { client, transport, calls: new Set() };
  }

  #open(signal?: AbortSignal): Promise<Link> {
    if (this.#closed) return Promise.reject(new Error("The connection to the MCP server was closed."));
    this.#link ??= this.#connect(signal).catch((error: unknown) => {
      this.#link = undefined;
      throw error;
    });
    return this.#link;
  }
}

/** The SDK's message has the reply's body, which may be a whole page, and lacks its status. */
export function describeFailure(error: unknown): string {
  const { status } = Object(error) as { status?: number };
  return status ? `HTTP ${status}. ${describe(error).slice(0, 500)}` : describe(error);
}

function parseUrl(given: string | URL): URL {
  const base = globalThis.location?.href;
  const url = URL.canParse(given, base) ? new URL(given, base) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new RipienoError("invalid_config", "An MCP server's `url` must start with https:// or http://.");
  }
  if (url.username || url.password) {
    throw new RipienoError(
      "invalid_config",
      "Put an MCP server's credentials in `headers`, not in its `url`.",
    );
  }
  return url;
}
