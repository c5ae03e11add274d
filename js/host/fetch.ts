import { type FetchOrder, OTHER } from "../core/messages.ts";
import type { Runtime } from "../core/runtime.ts";
import type { ModelOptions, SessionOptions } from "../options.ts";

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

function send(runtime: Runtime, order: FetchOrder, signal: AbortSignal): Promise<Response> {
  // Called as a plain function: a browser's `fetch` refuses any other `this`.
  const { fetch = globalThis.fetch } = modelAt(runtime.options, order.endpoint);
  const body = runtime.instance.call((wasm) => wasm.body(order.id)) as Uint8Array<ArrayBuffer>;
  const headers = Object.fromEntries(order.headers);
  // A redirect would take the key to wherever it points.
  const init: RequestInit = { method: "POST", headers, body, signal, redirect: "manual" };
  const { agent, step, attempt, compaction } = order;
  return fetch(order.url, init, { agent, step, attempt, compaction });
}

export async function fetchModel(runtime: Runtime, order: FetchOrder): Promise<void> {
  const exchange = new Exchange();
  runtime.cancels.set(order.id, exchange);
  const response = await send(runtime, order, exchange.controller.signal);
  exchange.reader = response.body?.getReader();
  if (exchange.aborted) return exchange.abort();
  let head = `${response.type === "opaqueredirect" ? 302 : response.status}`;
  for (const name of runtime.instance.headFields) head += `\n${response.headers.get(name) ?? ""}`;
  runtime.signal(order.id, OTHER, head);
  return pump(runtime, order.id, order.agent, exchange);
}

async function pump(runtime: Runtime, id: number, agent: string, exchange: Exchange): Promise<void> {
  while (exchange.reader && !exchange.aborted) {
    const { done, value } = await exchange.reader.read();
    if (done) break;
    if (!ArrayBuffer.isView(value)) {
      exchange.abort();
      throw new TypeError("a response's body must be a stream of bytes");
    }
    runtime.feed(id, agent, value);
  }

  runtime.cancels.delete(id);
  runtime.feed(id, agent, undefined);
}
