import { type FetchOrder, OTHER } from "../core/messages.ts";
import type { ModelOptions, SessionOptions } from "../options.ts";
import type { Orders } from "./orders.ts";

export function modelAt(options: SessionOptions, endpoint: string | null): ModelOptions {
  return (endpoint !== null && options.models?.[endpoint]) || options.model;
}

/** One request. It holds neither the body nor the response, so a long stream keeps little alive. */
class Exchange {
  readonly controller: AbortController = new AbortController();
  reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  aborted = false;

  abort(): void {
    this.aborted = true;
    this.controller.abort();
    // A custom fetch may ignore the signal.
    this.reader?.cancel().catch(() => {});
  }
}

function send(orders: Orders, order: FetchOrder, signal: AbortSignal): Promise<Response> {
  // Called as a plain function: a browser's `fetch` refuses any other `this`.
  const { fetch = globalThis.fetch } = modelAt(orders.options, order.endpoint);
  const body = orders.instance.call((wasm) => wasm.body(order.id)) as Uint8Array<ArrayBuffer>;
  const headers = Object.fromEntries(order.headers);
  // A redirect would take the key to wherever it points.
  const init: RequestInit = { method: "POST", headers, body, signal, redirect: "manual" };
  const { agent, step, attempt, compaction } = order;
  return fetch(order.url, init, { agent, step, attempt, compaction });
}

export async function fetchModel(orders: Orders, order: FetchOrder): Promise<void> {
  const exchange = new Exchange();
  orders.cancels.set(order.id, exchange);
  const response = await send(orders, order, exchange.controller.signal);
  exchange.reader = response.body?.getReader();
  if (exchange.aborted) return exchange.abort();
  let head = `${response.type === "opaqueredirect" ? 302 : response.status}`;
  for (const name of orders.instance.headFields) head += `\n${response.headers.get(name) ?? ""}`;
  orders.signal(order.id, OTHER, head);
  return pump(orders, order.id, order.agent, exchange);
}

async function pump(orders: Orders, id: number, agent: string, exchange: Exchange): Promise<void> {
  while (exchange.reader && !exchange.aborted) {
    const { done, value } = await exchange.reader.read();
    if (done) break;
    if (!ArrayBuffer.isView(value)) {
      exchange.abort();
      throw new TypeError("a response's body must be a stream of bytes");
    }
    orders.feed(id, agent, value);
  }

  orders.cancels.delete(id);
  orders.feed(id, agent, undefined);
}
