// From a request to a call on one session. On Cloudflare this runs in the Worker, and the call in the object.
import { MAX_BODY_BYTES, parseObject, readBody } from "../http/body.ts";
import { badRequest, Refusal } from "../http/replies.ts";
import type { ServerOptions, SessionIdentity } from "../options.ts";
import { SESSION_ID, SESSION_ID_RULE } from "../protocol.ts";

const ROUTES = {
  "GET ": "state",
  "DELETE ": "delete",
  "GET events": "events",
  "GET journal": "journal",
  "GET transcript": "transcript",
  "POST runs": "run",
  "POST resume": "resume",
  "POST agents": "spawn",
  "POST ops": "submit",
  "POST stop": "stop",
} as const;

export interface Call extends SessionIdentity {
  verb: (typeof ROUTES)[keyof typeof ROUTES] | "create";
  /** JSON text, or empty. */
  body: string;
  /** Whether the reply waits for the work to end. */
  waits: boolean;
  /** The last event that a reader has. */
  after: number;
  /** Whose transcript. */
  agent: string;
}

function checkedId(id: unknown): string {
  if (typeof id === "string" && SESSION_ID.test(id)) return id;
  throw badRequest(SESSION_ID_RULE);
}

export async function route(
  request: Request,
  owner: string,
  { basePath = "/sessions", maxBodyBytes = MAX_BODY_BYTES }: Pick<ServerOptions, "basePath" | "maxBodyBytes">,
): Promise<Call> {
  const { method, headers } = request;
  const { pathname, searchParams } = new URL(request.url);
  const base = basePath.split("/").filter(Boolean);
  const path = pathname.split("/").filter(Boolean);
  if (!base.every((name, index) => path[index] === name)) {
    throw new Refusal(404, "not_found", `The API is under /${base.join("/")}.`);
  }
  const [id, ...rest] = path.slice(base.length);
  const resource = rest.join("/");
  const verb = id ? ROUTES[`${method} ${resource}` as keyof typeof ROUTES] : method === "POST" && "create";
  if (!verb) {
    const other = id ? Object.keys(ROUTES).find((key) => key.split(" ")[1] === resource) : "POST";
    throw other
      ? new Refusal(405, "invalid_input", `Use ${other.split(" ")[0]} for this path.`)
      : new Refusal(404, "not_found", "The API has no such path.");
  }

  // A browser's EventSource keeps its first URL when it reconnects, so the header wins.
  const after = headers.get("last-event-id") || searchParams.get("after") || "0";
  if (!/^\d{1,15}$/.test(after))
    throw badRequest("`Last-Event-ID` and `after` must be the `seq` of an event.");
  const body = method === "POST" ? await readBody(request, maxBodyBytes) : "";
  return {
    verb,
    owner,
    id: checkedId(id ?? parseObject(body, ["id"]).id ?? crypto.randomUUID()),
    body,
    waits: !/\brespond-async\b/i.test(headers.get("prefer") ?? ""),
    after: Number(after),
    agent: searchParams.get("agent")?.slice(0, 4096) ?? "/root",
  };
}

/** Where a session is kept. The owner is part of it, so nobody has a name for another's session. */
export async function storageKey({ owner, id }: SessionIdentity): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify([owner, id])));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
