import { describe, RipienoError } from "../error.ts";

/** Room for what goes with content and does not count toward its limit, such as ids and an op's type. */
const ENVELOPE_CHARS = 1 << 20;

export function toJson(
  value: unknown,
  code: RipienoError["code"],
  replacer?: (key: string, value: unknown) => unknown,
): string {
  try {
    // A function or `undefined` has no JSON, and the core says so of the empty text.
    return JSON.stringify(value, replacer) ?? "";
  } catch (cause) {
    throw new RipienoError(code, `Only JSON values can be passed: ${describe(cause)}`, { cause });
  }
}

/** Wasm memory never shrinks, so content that could never fit is refused uncopied. The core checks the rest. */
export function contentJson(
  content: unknown,
  maxSessionBytes: number,
  maxTextChars: number = Infinity,
): string {
  let room = maxSessionBytes + ENVELOPE_CHARS;
  const json = toJson(content, "invalid_input", (key, value) => {
    if (typeof value !== "string") return value;
    const kept = key === "text" ? value.slice(0, maxTextChars) : value;
    room -= kept.length;
    return room < 0 ? "" : kept;
  });
  if (room >= 0) return json;
  throw new RipienoError(
    "budget_exhausted",
    `The content alone is over \`maxSessionBytes\` (${maxSessionBytes}).`,
  );
}
