import type { Op, RunInfo } from "../generated/types.ts";
import type { SessionOptions } from "../options.ts";
import type { JsonSchema } from "../schema.ts";
import { COUNT, FUNCTION, type Rules, TEXT } from "../shared/check-options.ts";
import { AUTHORIZE, GATE_RULES, type GateOptions } from "./http/gate.ts";

export interface SessionIdentity {
  /** Unique among its owner's sessions. */
  id: string;
  /** What `authorize` returned for the request that made it. */
  owner: string;
}

export interface Finished {
  run: RunInfo;
  /** Its `run_finished` event. It is the same on every call for this run, so it can tell repeats. */
  seq: number;
  journal(): Iterable<string>;
}

/** Something that a client asks of its own session. */
export type Action =
  | (Op & { agent: string })
  | { type: "run"; output?: JsonSchema }
  | { type: "spawn"; role?: string; output?: JsonSchema };

/** `Context` is what the host adds for the hooks: `env`, on Cloudflare. */
export interface ServerOptions<Context = object> extends GateOptions {
  /** Asked each time the session is loaded, also with no request at hand. The server sets `store`. */
  session(context: SessionIdentity & Context): SessionSettings | Promise<SessionSettings>;
  /** Called at least once for each run that ends, in order, and again later if it throws. */
  onFinish?(finished: Finished & SessionIdentity & Context): unknown;
  /** True permits the action, false forbids it, and nothing leaves it to the built-in rules. */
  allow?(
    action: Action,
    context: SessionIdentity & Context,
  ): boolean | undefined | Promise<boolean | undefined>;
  /** The path that the API is under. Default `/sessions`. */
  basePath?: string;
  /** How soon a run that was cut off is resumed with no client to ask for it. Default 10,000. */
  resumeAfterMs?: number;
  /** A run that records nothing for this long is stopped, unless it waits for approvals. Default 3,600,000. */
  maxStallMs?: number;
}

export type SessionSettings = Omit<SessionOptions, "store">;

export const SERVER_REQUIRED: Rules = { ...AUTHORIZE, session: FUNCTION };
export const SERVER_OPTIONAL: Rules = {
  ...GATE_RULES,
  onFinish: FUNCTION,
  allow: FUNCTION,
  basePath: TEXT,
  resumeAfterMs: COUNT,
  maxStallMs: COUNT,
};
