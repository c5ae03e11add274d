import { badRequest, failureResponse } from "./http/replies.ts";

/** What the listener uses of Node's `IncomingMessage`, and of what Express and Connect add to it. */
export interface NodeRequest extends AsyncIterable<Uint8Array> {
  method?: string | undefined;
  url?: string | undefined;
  originalUrl?: string | undefined;
  headers: Record<string, string | string[] | undefined>;
  body?: unknown;
  readableEnded: boolean;
}

/** What the listener uses of Node's `ServerResponse`. */
export interface NodeResponse {
  writeHead(status: number, headers: Record<string, string | string[]>): unknown;
  write(chunk: Uint8Array): boolean;
  end(): unknown;
  destroy(): unknown;
  on(event: "close" | "drain", listener: () => void): unknown;
}

function bodyOf(incoming: NodeRequest): BodyInit | null {
  const { method, body, readableEnded } = incoming;
  if (method === "GET" || method === "HEAD") return null;
  // A middleware has read it already.
  if (readableEnded)
    return typeof body === "string" || body instanceof Uint8Array ? (body as string) : JSON.stringify(body);
  let chunks: AsyncIterator<Uint8Array> | undefined;
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    chunks ??= incoming[Symbol.asyncIterator]();
    const { done, value } = await chunks.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}

function toRequest(incoming: NodeRequest, signal: AbortSignal): Request {
  try {
    const headers = new Headers();
    for (const [name, value] of Object.entries(incoming.headers)) {
      if (!name.startsWith(":")) for (const each of [value ?? []].flat()) headers.append(name, each);
    }
    const { origin } = new URL(`http://${headers.get("host") ?? "localhost"}`);
    const init = { method: incoming.method, headers, body: bodyOf(incoming), signal, duplex: "half" };
    return new Request(origin + (incoming.originalUrl ?? incoming.url), init);
  } catch {
    throw badRequest("The request's method, URL or headers are malformed.");
  }
}

/** Turns a standard handler into a listener for `node:http`, Express or Connect. */
export function toNodeListener(
  handler: (request: Request) => Promise<Response>,
): (request: NodeRequest, response: NodeResponse) => void {
  async function serve(incoming: NodeRequest, outgoing: NodeResponse): Promise<void> {
    const gone = new AbortController();
    let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
    let drained = (): void => {};
    let isComplete = false;
    outgoing.on("drain", () => drained());
    outgoing.on("close", () => {
      if (isComplete) return;
      gone.abort();
      reader?.cancel().catch(() => {});
      drained();
    });

    const response = await (async () => handler(toRequest(incoming, gone.signal)))().catch(failureResponse);
    reader = response.body?.getReader();
    if (gone.signal.aborted) return reader?.cancel();
    const headers: Record<string, string | string[]> = Object.fromEntries(response.headers);
    if (headers["set-cookie"]) headers["set-cookie"] = response.headers.getSetCookie();
    // The rest of a body that was too large is not read, so the connection cannot be used again.
    if (response.status === 413) headers.connection = "close";
    outgoing.writeHead(response.status, headers);
    // A failed stream must free its socket, even while the client is not reading.
    reader?.closed.catch(() => outgoing.destroy());
    for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
      if (!outgoing.write(next.value) && !gone.signal.aborted)
        await new Promise<void>((resolve) => (drained = resolve));
    }
    isComplete = true;
    outgoing.end();
  }
  return (incoming, outgoing) => void serve(incoming, outgoing).catch(() => outgoing.destroy());
}
