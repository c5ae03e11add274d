// A scripted model on loopback HTTP. It speaks all three wire formats, allows any origin, and answers
// a request that a real provider would reject with that provider's kind of 400.
//
//   const server = await startModelServer((request) =>
//     request.turn === 0 ? { calls: [{ name: "lookup", arguments: { key: "a" } }] } : "Done.");
//   const session = await createSession({ model: server.model("messages") });
//
// The script gets a request:
//   { api, model, instructions, tools /* names */, items, last /* the last item */,
//     turn /* how many responses the transcript holds */, index /* among all requests */,
//     userText /* all user text, joined */, url, headers, body, raw, closed /* a promise */, aborted }
// An item is { type: "user" | "assistant" | "reasoning", text }, { type: "call", id, name, arguments }
// or { type: "output", id, text }. User items and outputs also have a count of `images`.
//
// It returns, or resolves to, a string of text or a step:
//   text, reasoning   a string (streamed word by word) or a list of deltas
//   calls             [{ name, arguments /* an object, or raw text */, id? }]
//   usage             { input, cachedInput, output }, or null for none
//   finish            "length" for a response that hit the token limit
//   gate              a promise: the stream waits for it before the events that end it
//   cut               true: the body ends there instead. "reset": the connection is dropped there
//   status, headers, body   any other reply. With no `body`, an error in the format's own shape
import { createServer } from "node:http";
import { readRequest } from "./model-server/requests.mjs";
import { renderStream } from "./model-server/streams.mjs";

export const APIS = ["responses", "chat", "messages"];
const PATHS = { responses: "/responses", chat: "/chat/completions", messages: "/messages" };

/** A promise to use as a step's `gate`, with `open()` on it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

function reply(response, api, { status = 200, headers, body, message = `Scripted HTTP ${status}` }) {
  const type = status === 429 ? "rate_limit_error" : status < 500 ? "invalid_request_error" : "api_error";
  const content = body ?? { ...(api === "messages" && { type: "error" }), error: { type, message } };
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(
    typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
  );
}

async function stream(response, request, step) {
  const { content, ending } = renderStream(request, step);
  response.writeHead(200, { "content-type": "text/event-stream", ...step.headers });
  await new Promise((written) => response.write(content, written));
  await step.gate;
  if (step.cut === "reset") response.destroy();
  else response.end(step.cut ? "" : ending);
}

/**
 * Gives `{ url, baseUrl, model(api, options), requests, rejected, waitForRequests(count), close() }`.
 * `requests` holds what the script was asked, and `rejected` the reasons for each 400 of the server's own.
 */
export async function startModelServer(script) {
  const requests = [];
  const rejected = [];
  let arrival = gate();

  async function handle(incoming, response) {
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader(
      "access-control-allow-headers",
      incoming.headers["access-control-request-headers"] ?? "*",
    );
    response.setHeader("access-control-expose-headers", "*");
    if (incoming.method === "OPTIONS") return response.writeHead(204).end();
    const path = incoming.url.split("?")[0];
    const api = APIS.find((name) => path === `/v1${PATHS[name]}`);
    if (!api || incoming.method !== "POST")
      return reply(response, api, { status: 404, message: `No route ${path}` });

    const raw = Buffer.concat(await incoming.toArray()).toString();
    const closed = gate();
    const request = {
      api,
      index: requests.length,
      url: incoming.url,
      headers: incoming.headers,
      raw,
      closed,
    };
    response.on("close", () => {
      request.aborted = !response.writableFinished;
      closed.open();
    });
    try {
      Object.assign(request, readRequest(api, JSON.parse(raw)));
    } catch (error) {
      rejected.push(error.message);
      return reply(response, api, { status: 400, message: error.message });
    }
    requests.push(request);
    arrival.open();
    arrival = gate();

    const result = await script(request);
    const step = typeof result === "string" ? { text: result } : result;
    if (step.status || step.body !== undefined) reply(response, api, step);
    else await stream(response, request, step);
  }

  const server = createServer((incoming, response) =>
    handle(incoming, response).catch((error) => {
      // A 400 is not retried, so a fault in the script fails the test at once and by name.
      if (response.headersSent) response.destroy();
      else reply(response, "chat", { status: 400, message: `The test's script threw: ${error.stack}` });
    }),
  );
  await new Promise((ready) => server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }, ready));
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    baseUrl: `${url}/v1`,
    model: (api = "responses", options = {}) => ({ api, name: "scripted", baseUrl: `${url}/v1`, ...options }),
    requests,
    rejected,
    async waitForRequests(count) {
      while (requests.length < count) await arrival;
    },
    close: () => new Promise((closed) => server.close(closed).closeAllConnections()),
  };
}
