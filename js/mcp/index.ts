import type { Tool as ServerTool } from "@modelcontextprotocol/client";
import { RipienoError } from "../error.ts";
import { refuseUnknown } from "../shared/check-options.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { Connection, describeFailure } from "./connection.ts";
import { modelNames } from "./names.ts";
import { toOutput } from "./output.ts";
import type { McpServer } from "./server.ts";

/** A call, under the name that the server gave its tool. */
export interface McpCall {
  name: string;
  arguments: Record<string, unknown>;
  /** The caller's path. */
  agent: string;
}

export interface McpOptions extends McpServer {
  /** Goes before each tool's name, to keep several servers apart. */
  prefix?: string;
  /** The tools to offer, by the server's names. Default: all. */
  only?: string[];
  /** The tools that you know change nothing. They need no approval, and `explorer` and plan mode get them. */
  readOnly?: string[];
  /** Takes the server's word (`readOnlyHint`) for which tools are read-only. Default false. */
  trustHints?: boolean;
  /** Default: every call to a tool that is not read-only. */
  needsApproval?: boolean | ((call: McpCall) => boolean | Promise<boolean>);
  /** Aborts the connecting only. */
  signal?: AbortSignal;
}

export interface McpTools {
  /** For `createSession`. Any number of sessions can share them. */
  tools: Record<string, Tool>;
  /** The server's advice on using its tools. No model sees it unless you pass it on. */
  instructions: string | undefined;
  /** Ends the session at the server. Calls in flight fail. */
  close(): Promise<void>;
}

/** Connects to an MCP server over Streamable HTTP, and gives its tools. */
export async function mcpTools(options: McpOptions): Promise<McpTools> {
  if (!options?.url)
    throw new RipienoError("invalid_config", "mcpTools needs the server's address: { url }.");
  refuseUnknown("mcpTools", options, {
    url: true,
    headers: true,
    fetch: true,
    timeoutMs: true,
    prefix: true,
    only: true,
    readOnly: true,
    trustHints: true,
    needsApproval: true,
    signal: true,
  });
  const connection = new Connection(options);
  const close = (): Promise<void> => connection.close();
  try {
    const listed = await connection.list(options.signal);
    const offered = select(listed.tools, options);
    const names = modelNames(options.prefix ?? "", offered);
    const tools = Object.fromEntries(
      [...names].map(([name, tool]) => [name, toTool(tool, connection, options)]),
    );
    return { tools, instructions: listed.instructions, close };
  } catch (cause) {
    await close();
    if (cause instanceof RipienoError) throw cause;
    if (options.signal?.aborted) throw new RipienoError("interrupted", "Connecting was aborted.", { cause });
    const message = `No tools could be read from the MCP server at ${connection.address}: ${describeFailure(cause)}`;
    throw new RipienoError("unavailable", message, { cause });
  }
}

function select(listed: ServerTool[], { only, readOnly }: McpOptions): ServerTool[] {
  // Such a tool refuses a plain call.
  const callable = listed.filter((tool) => tool.execution?.taskSupport !== "required");
  const names = callable.map((tool) => tool.name);
  for (const [option, named = []] of Object.entries({ only, readOnly })) {
    if (!Array.isArray(named))
      throw new RipienoError("invalid_config", `\`${option}\` must be a list of names.`);
    const missing = named.find((name) => !names.includes(name));
    if (missing === undefined) continue;
    const message = `\`${option}\` names "${missing}", which the MCP server lacks. It has: ${names.join(", ")}.`;
    throw new RipienoError("invalid_config", message);
  }
  return callable.filter((tool) => only?.includes(tool.name) ?? true);
}

function toTool(tool: ServerTool, connection: Connection, options: McpOptions): Tool {
  const { name } = tool;
  const isHinted = options.trustHints === true && tool.annotations?.readOnlyHint === true;
  const readOnly = isHinted || (options.readOnly?.includes(name) ?? false);
  const ask = options.needsApproval ?? !readOnly;
  const { $schema: _, ...schema } = tool.inputSchema;
  return {
    description: tool.description || tool.title || name,
    // OpenAI refuses an object schema that has no `properties`.
    parameters: { ...schema, properties: schema.properties ?? {} },
    readOnly,
    needsApproval:
      typeof ask === "function"
        ? (args: McpCall["arguments"], { agent }: ToolContext) => ask({ name, arguments: args, agent })
        : ask,
    execute: async (args: McpCall["arguments"], { signal }) =>
      toOutput(
        await connection
          .call(name, args, signal)
          .catch((error: unknown) => Promise.reject(describeFailure(error))),
      ),
  };
}
