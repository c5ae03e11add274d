// MCP servers on loopback. The reference server's own launcher listens on every interface.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { distDir, serveStatic } from "../support/browser.mjs";

/** Serves `create()` at `url`, one server for each MCP session, beside the files of `folder`. */
export async function serveMcp(create = createEverything, folder = distDir) {
  const sessions = new Map();
  const received = [];
  const endings = [];
  const arrivals = new EventEmitter();

  async function open() {
    const { server, cleanup } = create();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await server.connect(transport);
    endings.push(() => server.close().then(() => cleanup?.(transport.sessionId)));
    return transport;
  }

  async function handle(request, response) {
    if (request.url !== "/mcp") return false;
    const text = Buffer.concat(await request.toArray()).toString();
    const body = text ? JSON.parse(text) : undefined;
    received.push({ ...body, headers: request.headers });
    arrivals.emit("message");
    const id = request.headers["mcp-session-id"];
    const transport = id ? sessions.get(id) : await open();
    if (transport) await transport.handleRequest(request, response, body);
    else response.writeHead(404).end();
    return true;
  }

  const http = await serveStatic(folder, { handle });
  return {
    origin: http.url,
    url: `${http.url}mcp`,
    sessions,
    received,
    /** The first message with this method, once it has come. */
    async heard(method) {
      const find = () => received.find((message) => message.method === method);
      while (!find()) await once(arrivals, "message");
      return find();
    },
    async close() {
      await Promise.all(endings.map((end) => end()));
      await http.close();
    },
  };
}

/** A server that lists `names` two to a page. Each tool answers `answer(name)`, or else its own name. */
export function pagedServer(names, answer = (name) => ({ content: [{ type: "text", text: name }] })) {
  return () => {
    const server = new Server({ name: "paged", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const start = Number(params?.cursor ?? 0);
      const tools = names.slice(start, start + 2).map((name) => ({ name, inputSchema: { type: "object" } }));
      return { tools, nextCursor: start + 2 < names.length ? `${start + 2}` : undefined };
    });
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => answer(params.name));
    return { server };
  };
}
