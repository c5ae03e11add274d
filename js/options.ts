import type { Api, Limits, Retry, Usage } from "./generated/types.ts";
import type { Store } from "./store.ts";
import type { Tool } from "./tool.ts";

/** A value, or a function that is asked for it before each attempt. */
export type Asked<T> = T | (() => T | Promise<T>);

/** Who a request is for. A custom `fetch` gets it as its third argument. */
export interface RequestOrigin {
  /** The sender's path. */
  agent: string;
  /** How many responses that agent has had before, not counting compactions. It survives a restore. */
  step: number;
  /** 1, or more for a retry. */
  attempt: number;
  /** Whether it asks for a summary of the transcript. */
  compaction: boolean;
}

export interface ModelOptions {
  /** `responses` (OpenAI), `chat` (OpenAI-compatible) or `messages` (Anthropic). */
  api: Api;
  name: string;
  /** Ends before `/responses`, `/chat/completions` or `/messages`. May be relative in a page. */
  baseUrl?: string | undefined;
  apiKey?: Asked<string | undefined>;
  headers?: Asked<Record<string, Asked<string>> | Headers>;
  /** Without it, an `apiKey` in a web page is refused: every visitor could read it. */
  dangerouslyAllowBrowser?: boolean;
  /** Replaces the global `fetch`. `init.body` is a `Uint8Array` of JSON, and `init.headers` a plain object. */
  fetch?: (url: string, init: RequestInit, origin: RequestOrigin) => Promise<Response>;
  /** In tokens. Transcripts are compacted at 90% of it. Default 272,000. */
  contextWindow?: number;
  maxOutputTokens?: number;
  reasoningEffort?: string;
  serviceTier?: string;
}

/** What is unset stays as the parent has it. */
export interface RoleOptions {
  /** Tells the model when to choose this role. */
  description?: string;
  /** Replaces the session's `instructions` for agents of this role. */
  instructions?: string;
  /** A key of `models`, or else a model's name at the parent's endpoint. */
  model?: string;
  reasoningEffort?: string;
  serviceTier?: string;
  /** Which of `tools` it and its descendants may use. Agent tools are not affected. */
  tools?: string[];
  /** Withholds tools marked `readOnly: false`, as the built-in `explorer` does. */
  readOnly?: boolean;
  nicknames?: string[];
  forkTurns?: ForkTurns;
}

/** How many of the parent's turns a sub-agent starts with. */
export type ForkTurns = "all" | "none" | number;

export type AgentToolName =
  | "spawn_agent"
  | "wait_agent"
  | "send_message"
  | "followup_task"
  | "list_agents"
  | "read_result"
  | "interrupt_agent"
  | "close_agent"
  | "resume_agent";

/** Replacements for the built-in prompts. */
export interface Prompts {
  /** For the root. */
  root?: string;
  /** For every sub-agent. */
  child?: string;
  /** Added for an agent that may spawn. */
  delegation?: string;
  /** Added in plan mode. */
  plan?: string;
  /** Added during a review. */
  review?: string;
  /** Asks for the summary that replaces a transcript. */
  compaction?: string;
}

export interface RequestNotice {
  /** The sender's path. */
  agent: string;
  /** The model's name. */
  model: string;
  /** What the whole session has spent so far. */
  usage: Usage;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches returns nothing
type Verdict = void | { deny: string };

export interface SessionOptions {
  model: ModelOptions;
  /** Further models that roles and `spawn_agent` may name. */
  models?: Record<string, ModelOptions>;
  /** Added to the built-in prompts. */
  instructions?: string;
  prompts?: Prompts;
  tools?: Record<string, Tool>;
  /** Which of `tools` the root itself is offered. Its children may have any. */
  rootTools?: string[];
  roles?: Record<string, RoleOptions>;
  /** Default `v2`. `false` makes a single agent. */
  agentTools?: "v1" | "v2" | AgentToolName[] | false;
  /** Whether the model spawns only when asked to (the default) or whenever it helps. */
  delegation?: "on_request" | "proactive";
  /** Takes the role, model, effort and tier out of `spawn_agent`. */
  hideSpawnSettings?: boolean;
  /** Default `all`. */
  forkTurns?: ForkTurns;
  limits?: Partial<Limits>;
  retry?: Partial<Retry>;
  /** Asked before each attempt. A denial stops the tree with `budget_exhausted`. */
  beforeRequest?: (request: RequestNotice) => Verdict | Promise<Verdict>;
  /** The root's starting transcript. A restored session keeps its own. */
  history?: { role: "user" | "assistant"; content: string }[];
  store?: Store;
  /** Makes ids and nicknames repeatable. */
  seed?: number;
}
