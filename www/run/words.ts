import type { AgentInfo, Usage } from "ripieno";

export const ROOT = "/root";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** A count in few characters, with a mark if it is an estimate. */
export function amount(count: number, estimated = false): string {
  return `${estimated && count > 0 ? "≈" : ""}${compact.format(count).replace("K", "k")}`;
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export const spent = (usage: Usage): number => usage.input + usage.output;

/** Providers count whole requests only, so a part of one is sized at four characters a token. */
export const estimateTokens = (text: string): number => Math.ceil(text.length / 4);

export function clip(text: string, length: number): string {
  const line = text
    .slice(0, length * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

/** The start of a Markdown text, without its most common marks. */
export const preview = (text: string): string => clip(text, 100).replace(/\*\*|`|#+ /g, "");

export function nameOf(agent: Pick<AgentInfo, "nickname" | "path">): string {
  return agent.nickname || (agent.path === ROOT ? "Root" : agent.path);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** A JSON text laid out for reading. Any other text comes back as it is. */
export function indented(text: string): string {
  try {
    return /^[[{]/.test(text) ? JSON.stringify(JSON.parse(text), null, 2) : text;
  } catch {
    return text;
  }
}

/** The values in a call's arguments, for a one-line summary. */
export function gist(args: string): string {
  try {
    const values = Object.values(JSON.parse(args) as object);
    return clip(
      values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join(" · "),
      120,
    );
  } catch {
    return clip(args, 120);
  }
}

/** Whether a run ended because it was stopped, which is no news to whoever stopped it. */
export function isInterruption(thrown: unknown): boolean {
  // By shape, as the error may come from the embedding page's own copy of the library.
  return (
    thrown instanceof Error && (Reflect.get(thrown, "code") === "interrupted" || thrown.name === "AbortError")
  );
}
