import type { Item } from "ripieno";

/** What one sub-agent told its parent. */
export interface Report {
  from: string;
  outcome: string;
  text: string;
}

function reportOf([from, status]: [string, unknown]): Report[] {
  const [outcome, text] = Object.entries(typeof status === "object" ? (status ?? {}) : {})[0] ?? [];
  return outcome && typeof text === "string" ? [{ from, outcome, text }] : [];
}

/** The summaries in a notification or in the output of a wait. Any other shape has none. */
export function reportsIn({ type, text }: Item): Report[] {
  try {
    const { agent_path, status } = JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
    return type === "result"
      ? reportOf([String(agent_path), status])
      : Object.entries(status).flatMap(reportOf);
  } catch {
    return [];
  }
}
