// MCP allows longer names, and more characters in them, than model providers do.
import type { AgentToolName } from "../options.ts";

const MAX_LENGTH = 64;

const AGENT_TOOLS: Record<AgentToolName | "send_input", true> = {
  spawn_agent: true,
  wait_agent: true,
  send_message: true,
  send_input: true,
  followup_task: true,
  list_agents: true,
  read_result: true,
  interrupt_agent: true,
  close_agent: true,
  resume_agent: true,
};

/**
 * The tools by the names that a model calls them. Neither the names nor their order depend on the order
 * of the list, so a restored session's approvals still mean the same tools, and prompt caches still hit.
 */
export function modelNames<T extends { name: string }>(prefix: string, tools: T[]): Map<string, T> {
  const byName = new Map(tools.map((tool) => [prefix + tool.name, tool]));
  const uses = new Map<string, number>();
  for (const name of byName.keys()) uses.set(clean(name), (uses.get(clean(name)) ?? 0) + 1);

  const named = new Map<string, T>();
  for (const [name, tool] of [...byName].sort(([a], [b]) => (a < b ? -1 : 1))) {
    let chosen = clean(name);
    const isFree = chosen === name || uses.get(chosen) === 1;
    if (!isFree || chosen.length > MAX_LENGTH) chosen = withDigest(chosen, name);
    while (named.has(chosen)) chosen = withDigest(chosen, chosen);
    named.set(chosen, tool);
  }
  return named;
}

function clean(name: string): string {
  const plain = name.replace(/[^A-Za-z0-9_-]/g, "_");
  // Gemini wants a letter or an underscore first.
  return Object.hasOwn(AGENT_TOOLS, plain) || !/^[A-Za-z_]/.test(plain) ? `mcp_${plain}` : plain;
}

/** `name`, shortened to fit the FNV-1a hash of `source` after it. */
function withDigest(name: string, source: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < source.length; index++)
    hash = Math.imul(hash ^ source.charCodeAt(index), 0x01000193);
  return `${name.slice(0, MAX_LENGTH - 9)}_${(hash >>> 0).toString(16).padStart(8, "0")}`;
}
