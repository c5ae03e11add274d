import { RipienoError } from "../error.ts";
import type { ModelOptions, SessionOptions } from "../options.ts";
import { isStandard, toJsonSchema } from "../schema.ts";
import type { Tool } from "../tool.ts";
import { toJson } from "./json.ts";

// The core checks every option. This only puts them into JSON, where a function becomes `true`.

/** Anywhere else `true` has a meaning of its own: `readOnly: () => false` must not pass for it. */
const MAY_BE_FUNCTION = /^(apiKey|headers|fetch|beforeRequest|execute|needsApproval|attach)$/;

/** JSON would make these `{}`, which is a valid option. */
function isOpaque(value: unknown): boolean {
  return value instanceof Map || value instanceof Promise;
}

function mapValues<T>(
  record: Record<string, T> | undefined,
  map: (value: T, key: string) => unknown,
): unknown {
  if (typeof record !== "object" || record === null || Array.isArray(record) || isOpaque(record))
    return record;
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, value && map(value, key)]));
}

function describeModel(model: ModelOptions): unknown {
  const headers = model?.headers;
  if (typeof headers !== "object" || headers === null) return model;
  const isAsked =
    Symbol.iterator in headers || Object.values(headers).some((value) => typeof value === "function");
  return isAsked ? { ...model, headers: true } : model;
}

function describeTool(tool: Tool, name: string): unknown {
  const { parameters, needsApproval } = tool;
  const hostValidates = isStandard(parameters);
  return {
    ...tool,
    // A spread leaves out what a class declares.
    needsApproval,
    execute: typeof tool.execute === "function" || undefined,
    parameters: toJsonSchema(parameters, `tools.${name}.parameters`),
    hostValidates,
    // Screening validates first, so that nobody is asked to approve a call that cannot run.
    screens: typeof needsApproval === "function" || (hostValidates && needsApproval === true),
  };
}

export function configJson(options: SessionOptions): string {
  const { store, tools, model, models } = options;
  if (store && !(typeof store.read === "function" && typeof store.append === "function")) {
    throw new RipienoError("invalid_config", "`store` must have the functions read and append");
  }
  const described = {
    ...options,
    model: describeModel(model),
    models: mapValues(models, describeModel),
    tools: mapValues(tools, describeTool),
    store: undefined,
    inBrowser: "document" in globalThis || typeof Reflect.get(globalThis, "importScripts") === "function",
  };
  return toJson(described, "invalid_config", (key, value) => {
    if (typeof value === "function" && MAY_BE_FUNCTION.test(key)) return true;
    if (typeof value === "function" || isOpaque(value))
      throw `\`${key}\` is a ${(value as object).constructor.name}`;
    // JSON would make these null, which reads as "use the default".
    if (typeof value === "number" && !Number.isFinite(value))
      return value > 0 ? Number.MAX_SAFE_INTEGER : `${value}`;
    return value;
  });
}
