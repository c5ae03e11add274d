// What the server and the client say to each other. docs/deployment.md describes it.
import type { RipienoError } from "../error.ts";

export const SESSION_ID = /^(?!\.+$)[\w.-]{1,128}$/;
export const SESSION_ID_RULE = "A session's id is 1 to 128 letters, digits, dots, hyphens or underscores.";

/** An event stream that is open gets some bytes at least this often. */
export const HEARTBEAT_MS = 20_000;

/** The event `head`, which opens every stream. */
export interface Head {
  /** The last stored event. */
  seq: number;
  /** Tells the session from a deleted one that had the same id. */
  incarnation: string;
}

export interface WireError {
  code: RipienoError["code"];
  message: string;
}

/** Every JSON reply about a session. */
export interface Reply<Result = unknown> {
  /** The last event stored when the reply was made. */
  seq?: number;
  /** The agent that a spawn made. */
  path?: string;
  /** Absent while the work goes on. */
  result?: Result;
  error?: WireError;
}

/** The schema keywords that make the server run a regular expression of the client's choosing. */
export function isPatternKeyword(key: string, value: unknown): boolean {
  return key === "pattern" ? typeof value === "string" : key === "patternProperties";
}
