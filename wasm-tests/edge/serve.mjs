// The handler on a loopback port, with what the tests need around it.
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "ripieno/client";
import { createHandler, toNodeListener } from "ripieno/server";
import { memoryStores } from "ripieno/stores";

export const userOf = (request) => request.headers.get("authorization")?.match(/^Bearer (\w+)$/)?.[1];

export async function listen(t, handler) {
  const server = createServer(toNodeListener(handler));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

/** Calls the API as `user`: a POST if there is a `body`. Gives `{ status, headers, text, json }`. */
export function caller(url) {
  return async (path, body, { user = "ann", method = body ? "POST" : "GET", headers } = {}) => {
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${user}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /^application\/json(;|$)/.test(response.headers.get("content-type"));
    return { status: response.status, headers: response.headers, text, json: isJson && JSON.parse(text) };
  };
}

export function connector(t, url) {
  return async (id, options) => {
    const session = await connect({ url, id, headers: { authorization: "Bearer ann" }, ...options });
    t.after(session.suspend);
    return session;
  };
}

/** `restart()` puts a new handler on the same port and stores, as a deploy does. */
export async function serve(t, settings, options = {}) {
  const stores = options.stores ?? memoryStores();
  const make = (changes) =>
    createHandler({ authorize: userOf, stores, session: () => settings, ...options, ...changes });
  const app = { handler: make(), stores };
  t.after(() => app.handler.close());
  const { server, origin } = await listen(t, (request) => app.handler(request));
  const url = `${origin}/sessions`;
  return Object.assign(app, {
    url,
    server,
    api: caller(url),
    connect: connector(t, url),
    async restart(changes) {
      await app.handler.close();
      app.handler = make(changes);
    },
  });
}

/** The frames of an event stream, as `{ event, id, data }`. */
export async function* frames(response) {
  let text = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (text + chunk).split("\n\n");
    text = blocks.pop();
    for (const block of blocks) {
      const field = (name) => block.match(new RegExp(`^${name}: (.*)$`, "m"))?.[1];
      if (field("data")) yield { event: field("event"), id: field("id"), data: JSON.parse(field("data")) };
    }
  }
}

export async function until(session, matches) {
  for await (const event of session.events()) if (matches(event)) return event;
  throw new Error("The session ended before the event came.");
}

export const upTo = (last) => Array.from({ length: last }, (_, index) => index + 1);

/** Polls, for what has no event of its own: another process's state, or a collected object. */
export async function eventually(check, everyMs = 20) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; ) {
    const value = await check();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, everyMs));
  }
  throw new Error(`This never came true: ${check}`);
}
