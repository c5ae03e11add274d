import { describe } from "../error.ts";
import type { ModelOptions, RequestOrigin } from "../options.ts";
import { readRequest, type ScriptedRequest } from "./request.ts";
import { errorResponse, respond } from "./response.ts";
import {
  checkOptions,
  checkScript,
  checkStep,
  type Pace,
  type Script,
  type Step,
  stepFor,
} from "./script.ts";
import { checkTemplates, fill } from "./template.ts";

export type { ScriptedMessage, ScriptedRequest } from "./request.ts";
export type { Fault, Pace, Script, ScriptedCall, ScriptFunction, Step, StepsByAgent } from "./script.ts";
export { checkScript };

/** `delayMs` and `deltaMs` are for steps that set none. Both are 0 by default. */
export interface ScriptedModelOptions extends Pace {
  /** The model is then called `scripted-<name>`, not `scripted`. */
  name?: string;
  /** Divides every wait, `retryAfter` too. `Infinity` removes them. */
  speed?: number;
  /** What a JSON script answers to a compaction. It may hold templates. */
  summary?: string;
  /** False leaves `requests` empty, which spares memory in a long session. */
  record?: boolean;
  contextWindow?: number;
}

export interface ScriptedModel extends ModelOptions {
  fetch: NonNullable<ModelOptions["fetch"]>;
  /** Every attempt so far. It is not enumerable, so a spread of the model leaves it out. */
  readonly requests: ScriptedRequest[];
}

type Author = (request: ScriptedRequest) => Promise<Step>;

function authorOf(script: Script, summary: string): Author {
  if (typeof script === "function")
    return async (request) => checkStep(await script(request), "The script's step");
  const steps = checkScript(script);
  checkTemplates(summary, "options.summary");
  return async (request) =>
    fill(request.compaction ? { text: summary } : stepFor(steps, request.agent, request.step), request);
}

/** A model that follows a script. It needs no key and no network, and its answers take a real model's path. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  checkOptions(options);
  const {
    name,
    speed = 1,
    summary = "A scripted summary of the work of {{agent}}.",
    record = true,
    contextWindow,
  } = options;
  const author = authorOf(script, summary);
  const requests: ScriptedRequest[] = [];

  async function fetch(
    _url: string,
    { body, signal }: RequestInit,
    origin: RequestOrigin,
  ): Promise<Response> {
    signal?.throwIfAborted();
    const request = readRequest(
      typeof body === "string" ? body : new TextDecoder().decode(body as Uint8Array),
      origin,
    );
    if (record) requests.push(request);
    let step: Step;
    try {
      step = await author(request);
    } catch (error) {
      // A mistake in a script is the same on every attempt, and a 400 is not retried.
      return errorResponse({ status: 400, code: "script_error", message: describe(error) });
    }
    const wait = (key: keyof Pace): number => (step[key] ?? options[key] ?? 0) / speed;
    return respond(step, origin, { delayMs: wait("delayMs"), deltaMs: wait("deltaMs"), speed, signal });
  }

  const model: ModelOptions = {
    api: "chat",
    name: name ? `scripted-${name}` : "scripted",
    baseUrl: "https://scripted.invalid/v1",
    fetch,
    ...(contextWindow !== undefined && { contextWindow }),
  };
  return Object.defineProperty(model, "requests", { value: requests }) as ScriptedModel;
}
