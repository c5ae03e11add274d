import { type AdmitOrder, DONE, OTHER } from "../core/messages.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Asked } from "../options.ts";
import { modelAt } from "./fetch.ts";

function ask<T>(value: Asked<T>): T | Promise<T> {
  return typeof value === "function" ? (value as () => T | Promise<T>)() : value;
}

/** Asks `beforeRequest`, then the model's key and headers, for one attempt. */
export async function admit(
  runtime: Runtime,
  { id, endpoint, agent, model, usage }: AdmitOrder,
): Promise<void> {
  const verdict = await runtime.options.beforeRequest?.({ agent, model, usage });
  if (verdict?.deny !== undefined) return runtime.settle(id, OTHER, String(verdict.deny));

  const options = modelAt(runtime.options, endpoint);
  const given = (await ask(options.headers)) ?? {};
  const headers: Record<string, string> = {};
  for (const [name, value] of Symbol.iterator in given ? given : Object.entries(given)) {
    headers[name] = await ask(value);
  }
  runtime.settle(id, DONE, JSON.stringify({ apiKey: await ask(options.apiKey), headers }));
}
