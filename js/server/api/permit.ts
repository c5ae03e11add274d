// What a client may ask of its session, unless the server's `allow` says otherwise.
import type { Action, SessionSettings } from "../options.ts";
import { isPatternKeyword } from "../protocol.ts";

function hasPattern(schema: unknown): boolean {
  if (typeof schema !== "object" || schema === null) return false;
  return Object.entries(schema).some(([key, value]) => isPatternKeyword(key, value) || hasPattern(value));
}

/** What is wrong with the action, if anything. */
export function objection(action: Action, settings: SessionSettings): string | undefined {
  if (action.type === "inter_agent_communication") return "write in an agent's name";
  if (action.type === "spawn" && settings.agentTools === false) return "spawn in a single agent's session";
  if (action.type === "run" || action.type === "spawn") {
    // One regular expression can keep a server busy for hours.
    return hasPattern(action.output) ? "use `pattern` or `patternProperties` in an output schema" : undefined;
  }
  if (action.type !== "thread_settings") return undefined;
  const { type: _type, agent: _agent, mode: _mode, model, ...costly } = action;
  const [setting] = Object.keys(costly);
  if (setting) return `set \`${setting.slice(0, 64)}\``;
  const offered = [settings.model.name, ...Object.keys(settings.models ?? {})];
  return model === undefined || offered.includes(model)
    ? undefined
    : `choose a model other than ${offered.join(", ")}`;
}
