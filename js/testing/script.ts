import type { Usage } from "../generated/types.ts";
import {
  amount,
  boolean,
  type Check,
  isObject,
  listOf,
  must,
  objectOf,
  reject,
  string,
} from "../shared/shape.ts";
import type { ScriptedRequest } from "./request.ts";
import { checkTemplates } from "./template.ts";

/** A way for one attempt to go wrong. */
export type Fault =
  /** An HTTP error. `retryAfter` is in seconds, and `code` is such as `context_length_exceeded`. */
  | { status: number; message?: string; code?: string; retryAfter?: number }
  /** The stream closes after this many deltas, with no proper end. */
  | { cutAfter: number }
  /** The stream goes silent after this many deltas, until the request is aborted. */
  | { stallAfter: number };

export interface ScriptedCall {
  name: string;
  /** A string is sent as it is, so it need not be valid JSON. */
  arguments?: Record<string, unknown> | string;
}

export interface Pace {
  /** The wait before the first delta. */
  delayMs?: number;
  /** The wait between deltas. */
  deltaMs?: number;
}

/** One response. */
export interface Step extends Pace {
  /** Streamed a word at a time. A list gives the exact deltas. */
  text?: string | string[];
  reasoning?: string | string[];
  calls?: ScriptedCall[];
  /** Without it, the session estimates the tokens. */
  usage?: Partial<Usage>;
  /** One fault for each of the first attempts. The attempt after them succeeds. */
  failFirst?: Fault[];
  /** A fault for every attempt after those. */
  fail?: Fault;
  /** On an agent's last step: it also answers every later request. */
  repeat?: boolean;
}

/** Steps by agent path. In a path, `*` stands for any part of one name, and `**` for any depth. */
export type StepsByAgent = Record<string, (Step | string)[]>;

export type ScriptFunction = (request: ScriptedRequest) => Step | string | Promise<Step | string>;

/** A bare list is the root's steps, and a bare string is a step with only text. */
export type Script = StepsByAgent | (Step | string)[] | ScriptFunction;

const status = must((value) => /^[45]\d\d$/.test(JSON.stringify(value)), "an HTTP status from 400 to 599");
const text: Check = (value, at) => (Array.isArray(value) ? listOf(string) : string)(value, at);

const fault: Check = (value, at) => {
  if (isObject(value) && "cutAfter" in value) return objectOf({ cutAfter: amount })(value, at);
  if (isObject(value) && "stallAfter" in value) return objectOf({ stallAfter: amount })(value, at);
  if (isObject(value) && !("status" in value)) reject(at, "needs `status`, `cutAfter` or `stallAfter`");
  objectOf({ status, message: string, code: string, retryAfter: amount })(value, at);
};

const callArguments = must((value) => isObject(value) || typeof value === "string", "an object or a string");

const stepFields = objectOf({
  text,
  reasoning: text,
  calls: listOf(objectOf({ name: string, arguments: callArguments }, "name")),
  usage: objectOf({ input: amount, cachedInput: amount, output: amount }),
  delayMs: amount,
  deltaMs: amount,
  failFirst: listOf(fault),
  fail: fault,
  repeat: boolean,
});

export function checkStep(step: unknown, at: string): Step {
  if (typeof step === "string") return { text: step };
  if (!isObject(step)) reject(at, "must be a string or an object");
  stepFields(step, at);
  return step;
}

export function checkOptions(options: unknown): void {
  const speed = must((value) => typeof value === "number" && value > 0, "a number above 0");
  const fields = { name: string, delayMs: amount, deltaMs: amount, speed, summary: string, record: boolean };
  objectOf({ ...fields, contextWindow: amount })(options, "options");
}

/** Checks a JSON script, and throws an `invalid_config` error that names the place of its first mistake. */
export function checkScript(script: unknown): Record<string, Step[]> {
  const byAgent = Array.isArray(script) ? { "/root": script } : script;
  if (!isObject(byAgent)) reject("script", "must be steps by agent path, a list of steps or a function");
  const checked: Record<string, Step[]> = {};
  for (const [path, steps] of Object.entries(byAgent)) {
    const at = `script[${JSON.stringify(path)}]`;
    if (!/^(\/root|\/?\*\*?)(\/[a-z0-9_*]+)*$/.test(path))
      reject(at, "must be a path such as /root/tests or /root/*");
    if (!Array.isArray(steps)) reject(at, "must be a list of steps");
    checked[path] = steps.map((given, index) => {
      const step = checkStep(given, `${at}[${index}]`);
      if (step.repeat && index < steps.length - 1)
        reject(`${at}[${index}]`, "repeats, so it must be the last step");
      checkTemplates(step, `${at}[${index}]`);
      return step;
    });
  }
  return checked;
}

function matches(pattern: string, agent: string): boolean {
  // Alone, one star means anyone, as people expect of it.
  const source =
    pattern === "*" ? ".*" : pattern.replace(/\*+/g, (stars) => (stars === "*" ? "[^/]*" : ".*"));
  return new RegExp(`^${source}$`).test(agent);
}

/** An agent's own entry wins, and then the first pattern that matches. */
export function stepFor(script: Record<string, Step[]>, agent: string, index: number): Step {
  const steps = script[agent] ?? Object.entries(script).find(([pattern]) => matches(pattern, agent))?.[1];
  if (!steps)
    throw new Error(`The script has no steps for ${agent}. Add that path, or a pattern such as /root/*.`);
  const last = steps.at(-1);
  const step = steps[index] ?? (last?.repeat ? last : undefined);
  if (step) return step;
  throw new Error(
    `The script ran out: ${agent} needs step ${index + 1} and has ${steps.length}. Add one, or set "repeat" on the last.`,
  );
}
