import { RipienoError } from "../error.ts";
import { RESTS_AT } from "../server/api/follow.ts";
import { type Call, route, storageKey } from "../server/api/route.ts";
import { EVENT_STREAM_HEADERS, eventStream } from "../server/http/event-stream.ts";
import { type Caller, throughGate } from "../server/http/gate.ts";
import { CUT_OFF, Refusal, report } from "../server/http/replies.ts";
import { SERVER_OPTIONAL, SERVER_REQUIRED, type ServerOptions } from "../server/options.ts";
import { checkOptions, TEXT } from "../shared/check-options.ts";
import { close, type Namespace, type Socket, workerd } from "./platform.ts";
import { type SessionObjectClass, sessionObjectClass } from "./session-object.ts";

export type { Caller } from "../server/http/gate.ts";
export type { Action, Finished, SessionIdentity, SessionSettings } from "../server/options.ts";
export type { SessionObject, SessionObjectClass } from "./session-object.ts";

export interface WorkerOptions<Env> extends ServerOptions<{ env: Env }> {
  authorize(request: Request, env: Env): Caller | Promise<Caller>;
  /** The name of the Durable Object binding whose class is `SessionObject`. Default `SESSIONS`. */
  binding?: string;
}

export interface Deployment<Env> {
  /** The module's default export. Its `fetch` can also be called from a router of your own. */
  worker: { fetch(request: Request, env: Env): Promise<Response> };
  /** Export it, and list it in `new_sqlite_classes`. */
  SessionObject: SessionObjectClass<Env>;
}

async function callObject(namespace: Namespace, { body, ...call }: Call, mayRest: boolean) {
  const stub = namespace.get(namespace.idFromName(await storageKey(call)));
  const url = `https://session.invalid/?call=${encodeURIComponent(JSON.stringify(call))}`;
  try {
    return await stub.fetch(url, mayRest ? { headers: { upgrade: "websocket" } } : { method: "POST", body });
  } catch (error) {
    // A deploy or a crash has reset the object.
    report(error);
    throw new Refusal(503, "unavailable", CUT_OFF);
  }
}

/** The stream of a session at rest: its head and heartbeats, until the object closes the socket. */
function restingStream(socket: Socket): ReadableStream<Uint8Array> {
  return eventStream(
    (send, gone) =>
      new Promise((resolve) => {
        socket.addEventListener("message", ({ data }) => void send(String(data)));
        socket.addEventListener("close", () => resolve());
        socket.addEventListener("error", () => resolve());
        gone.addEventListener("abort", () => {
          close(socket);
          resolve();
        });
        socket.accept();
      }),
  );
}

/** Joins a resting session's past events, the wait for more, and the next run's events into one stream. */
async function follow(namespace: Namespace, call: Call): Promise<Response> {
  let response = await callObject(namespace, call, true);
  if (!response.webSocket && !response.headers.has(RESTS_AT)) return response;
  // These pipes run in the runtime, so the events cost the Worker no CPU time.
  const { readable, writable } = new workerd.IdentityTransformStream();
  async function pipe(): Promise<void> {
    for (let { after } = call; response.webSocket || response.ok; ) {
      const { webSocket, headers, body } = response;
      await (webSocket ? restingStream(webSocket) : body)?.pipeTo(writable, { preventClose: true });
      if (!webSocket && !headers.has(RESTS_AT)) return;
      after = Number(headers.get(RESTS_AT) ?? after);
      response = await callObject(namespace, { ...call, after }, !webSocket);
    }
  }
  // The client learns the cause of a failure when it connects again.
  pipe()
    .finally(() => writable.close())
    .catch(() => {});
  return new Response(readable, { headers: EVENT_STREAM_HEADERS });
}

/** The HTTP API on Cloudflare Workers, with one Durable Object for each session. */
export function createWorker<Env = Record<string, string>>(options: WorkerOptions<Env>): Deployment<Env> {
  checkOptions("createWorker", options, SERVER_REQUIRED, { ...SERVER_OPTIONAL, binding: TEXT });
  const { binding = "SESSIONS" } = options;

  async function serve(request: Request, env: Env, owner: string): Promise<Response> {
    const namespace = (env as Record<string, Namespace | undefined> | undefined)?.[binding];
    if (typeof namespace?.idFromName !== "function") {
      const message = `\`env.${binding}\` must be a Durable Object binding to the class SessionObject.`;
      throw new RipienoError("invalid_config", message);
    }
    const call = await route(request, owner, options);
    return call.verb === "events" ? follow(namespace, call) : callObject(namespace, call, false);
  }

  const fetch = (request: Request, env: Env): Promise<Response> =>
    throughGate(
      request,
      options,
      () => options.authorize(request, env),
      (owner) => serve(request, env, owner),
    );
  return { worker: { fetch }, SessionObject: sessionObjectClass(options) };
}
