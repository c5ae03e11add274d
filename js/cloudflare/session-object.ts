import { answer } from "../server/api/answer.ts";
import { follow, restingHead } from "../server/api/follow.ts";
import type { Call } from "../server/api/route.ts";
import { Resting } from "../server/hosting/resting.ts";
import { SessionHost } from "../server/hosting/session-host.ts";
import { headFrame } from "../server/http/event-stream.ts";
import { failureResponse } from "../server/http/replies.ts";
import type { ServerOptions } from "../server/options.ts";
import { durableObjectStore } from "../stores/durable-object.ts";
import { close, type ObjectState, workerd } from "./platform.ts";

/** The Durable Object of one session. Only the Worker that made it should call it. */
export interface SessionObject {
  fetch(request: Request): Promise<Response>;
  alarm(): Promise<void>;
}

export type SessionObjectClass<Env> = new (ctx: ObjectState, env: Env) => SessionObject;

export function sessionObjectClass<Env>(options: ServerOptions<{ env: Env }>): SessionObjectClass<Env> {
  const resting = new Resting();
  return class {
    readonly #ctx: ObjectState;
    readonly #host: SessionHost<{ env: Env }>;

    constructor(ctx: ObjectState, env: Env) {
      const { storage } = ctx;
      this.#ctx = ctx;
      this.#host = new SessionHost(
        options,
        { env },
        {
          journal: durableObjectStore(storage, "journal"),
          ledger: durableObjectStore(storage, "ledger"),
          resting,
          erase: () => storage.deleteAll(),
          setTimer: (delayMs) =>
            delayMs === undefined ? storage.deleteAlarm() : storage.setAlarm(Date.now() + delayMs),
          stirred: () => ctx.getWebSockets().forEach(close),
        },
      );
    }

    async fetch(request: Request): Promise<Response> {
      try {
        const fields = JSON.parse(new URL(request.url).searchParams.get("call") ?? "") as Omit<Call, "body">;
        const call: Call = { ...fields, body: await request.text() };
        if (call.verb !== "events") return await answer(this.#host, call);
        const head = request.headers.has("upgrade") && (await restingHead(this.#host, call.after));
        if (!head) return await follow(this.#host, call.after, false);

        // An open response would keep an idle object billed. A socket lets it hibernate, and the Worker
        // holds the client's stream until the socket closes.
        const { 0: webSocket, 1: own } = new workerd.WebSocketPair();
        this.#ctx.acceptWebSocket(own as never);
        own.send(headFrame(head));
        return new Response(null, { status: 101, webSocket } as ResponseInit);
      } catch (error) {
        return failureResponse(error);
      }
    }

    alarm(): Promise<void> {
      return this.#host.tick();
    }

    webSocketClose(socket: unknown): void {
      close(socket);
    }
  };
}
