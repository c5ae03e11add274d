import { type AdmitOrder, DONE, OTHER } from "../core/messages.ts";
import type { Asked } from "../options.ts";
import { modelAt } from "./fetch.ts";
import type { Orders } from "./orders.ts";

function ask<T>(value: Asked<T>): T | Promise<T> {
  return typeof value === "function" ? (value as () => T | Promise<T>)() : value;
}

/** Asks `beforeRequest`, then the model's key and headers, for one attempt. */
export async function admit(
  orders: Orders,
  { id, endpoint, agent, model, usage }: AdmitOrder,
): Promise<void> {
  const verdict = await orders.options.beforeRequest?.({ agent, model, usage });
  if (verdict?.deny !== undefined) return orders.settle(id, OTHER, String(verdict.deny));

  const options = modelAt(orders.options, endpoint);
  const given = (await ask(options.headers)) ?? {};
  const headers: Record<string, string> = {};
  for (const [name, value] of Symbol.iterator in given ? given : Object.entries(given)) {
    headers[name] = await ask(value);
  }
  orders.settle(id, DONE, JSON.stringify({ apiKey: await ask(options.apiKey), headers }));
}
