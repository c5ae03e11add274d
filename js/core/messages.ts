// What the wasm module asks of its host. crate/wasm/src/outbox.rs writes these.
import type { Failure } from "../generated/types.ts";
import type { RequestNotice, RequestOrigin } from "../options.ts";

export type Outcome<T> = { ok: T; error?: undefined } | { error: Failure };

export interface FetchOrder extends RequestOrigin {
  order: "fetch";
  id: number;
  /** A key of `models`, or null for the session's own. */
  endpoint: string | null;
  url: string;
  headers: [string, string][];
}

export interface ToolOrder {
  /** `screen` asks whether the call needs approval. */
  order: "tool" | "screen";
  id: number;
  agent: string;
  name: string;
  callId: string;
  arguments: unknown;
  readOnly: boolean;
  maxBytes: number;
}

export interface AdmitOrder extends RequestNotice {
  order: "admit";
  id: number;
  endpoint: string | null;
}

export type Order =
  | FetchOrder
  | ToolOrder
  | AdmitOrder
  | { order: "check"; id: number; agent: string; output: unknown }
  | { order: "append"; id: number; lines: string[]; stored: number }
  | { order: "timer"; ms: number | null }
  | { order: "cancel"; id: number }
  | ({ order: "reply"; id: number } & Outcome<unknown>)
  | { order: "ended" };

/** How an order came out. The numbers are those of `Signal` in crate/wasm/src/operations.rs. */
export const DONE = 0;
export const FAILED = 1;
/** The other good outcome: parts from a tool, "needs approval", a denial, or a response's head. */
export const OTHER = 2;
export type Signal = typeof DONE | typeof FAILED | typeof OTHER;
