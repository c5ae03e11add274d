import type { ErrorCode } from "./generated/types.ts";

/** The core's codes, and two that only a remote session gives. */
type Code = ErrorCode | "unauthorized" | "unavailable";

/** Every failure that Ripieno reports. Branch on `code`, which is stable; `message` is for people. */
export class RipienoError extends Error {
  override readonly name: "RipienoError" = "RipienoError";
  readonly code: Code;

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Words for anything thrown, with its cause: that is where Node's `fetch` names the problem. */
export function describe(thrown: unknown): string {
  try {
    if (typeof thrown !== "object") return String(thrown);
    // An error from a frame or a `vm` context is no instance of this realm's class.
    if (!(thrown instanceof Error || (thrown && "stack" in thrown))) return JSON.stringify(thrown);
    const { name, message, cause } = thrown as Error & { cause?: { message?: string; code?: string } };
    const detail = cause?.message || cause?.code;
    return detail ? `${message} (${detail})` : String(message || name);
  } catch {
    return "an error that cannot be shown";
  }
}
