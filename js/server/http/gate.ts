// What every request passes first: CORS, then `authorize`.
import { COUNT, type Rules } from "../../shared/check-options.ts";
import { failureResponse, forbidden, Refusal } from "./replies.ts";

/** The id of the user who sent the request. Anything but a non-empty string turns the request away. */
export type Caller = string | null | undefined | false;

export interface GateOptions {
  /** The other origins whose pages may call, such as `https://app.example.com`. None by default. */
  cors?: string[];
  /** Default 8,388,608. */
  maxBodyBytes?: number;
}

export const AUTHORIZE: Rules = {
  authorize: [
    "a function that gives the id of the user who sent a request. Without one, anybody could spend your tokens",
    (value) => typeof value === "function",
  ],
};

const isOrigin = (text: unknown): boolean =>
  typeof text === "string" && /^[a-z-]+:\/\/[^/*\sA-Z]+$/.test(text);

export const GATE_RULES: Rules = {
  cors: [
    'a list of exact origins in lower case, such as ["https://app.example.com"], with no path or wildcard',
    (value: unknown) => Array.isArray(value) && value.every(isOrigin),
  ],
  maxBodyBytes: COUNT,
};

export async function throughGate(
  request: Request,
  { cors = [] }: GateOptions,
  authorize: () => Caller | Promise<Caller>,
  serve: (owner: string) => Promise<Response>,
): Promise<Response> {
  const origin = request.headers.get("origin") ?? "";
  const isAllowed = cors.includes(origin);
  let response: Response;
  try {
    if (request.method === "OPTIONS") {
      if (!isAllowed) throw forbidden("This origin is not in the server's `cors` option.");
      const headers = {
        "access-control-allow-methods": "GET, POST, DELETE",
        "access-control-allow-headers": request.headers.get("access-control-request-headers") ?? "",
        "access-control-max-age": "7200",
      };
      response = new Response(null, { status: 204, headers });
    } else {
      const owner = await authorize();
      // `true` would make every caller the same user, with each other's sessions.
      if (owner && typeof owner !== "string")
        throw new TypeError("`authorize` must return the user's id as a string");
      if (!owner)
        throw new Refusal(401, "unauthorized", "The server does not accept this request's credentials.");
      response = await serve(owner);
    }
  } catch (error) {
    response = failureResponse(error);
  }
  if (!isAllowed) return response;
  // The headers of a Durable Object's response cannot be changed.
  response = new Response(response.body, response);
  response.headers.set("access-control-allow-origin", origin);
  response.headers.set("access-control-allow-credentials", "true");
  response.headers.set("access-control-expose-headers", "retry-after, retry-after-ms");
  response.headers.append("vary", "origin");
  return response;
}
