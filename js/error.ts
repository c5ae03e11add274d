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
    if (!(thrown instanceof Error))
      return typeof thrown === "string" ? thrown : String(JSON.stringify(thrown));
    const cause = thrown.cause as { message?: string; code?: string } | undefined;
    const detail = cause?.message || cause?.code;
    return detail ? `${thrown.message} (${detail})` : thrown.message || thrown.name;
  } catch {
    return "an error that cannot be shown";
  }
}
