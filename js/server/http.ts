import { describe, RipienoError } from "../error.ts";
import type { Reply, WireError } from "./protocol.ts";

export type JsonObject = Record<string, unknown>;

export const NO_STORE = { "cache-control": "no-store", "x-content-type-options": "nosniff" } as const;

/** A request that is turned down, with the status to answer it with. */
export class Refusal extends RipienoError {
  readonly status: number;

  constructor(status: number, code: WireError["code"], message: string) {
    super(code, message);
    this.status = status;
  }
}

export const badRequest = (message: string): Refusal => new Refusal(400, "invalid_input", message);
export const forbidden = (message: string): Refusal => new Refusal(403, "unauthorized", message);

/** Failures of the work that was asked for. None is a 5xx, since asking again would not help. */
const STATUS: Partial<Record<WireError["code"], number>> = {
  invalid_input: 400,
  not_found: 404,
  interrupted: 409,
  budget_exhausted: 422,
  context_overflow: 422,
  invalid_output: 422,
  model_error: 424,
};

export function json(body: unknown, status = 200): Response {
  return Response.json(body, { status, headers: NO_STORE });
}

export function report(error: unknown): void {
  console.error("Ripieno server:", error);
}

/** Faults of the server go to its log. Their messages may name its files or quote its settings. */
export function failure(thrown: unknown): { status: number; error: WireError } {
  const known = thrown instanceof RipienoError ? thrown : undefined;
  const status = known instanceof Refusal ? known.status : known && STATUS[known.code];
  if (known && status) return { status, error: { code: known.code, message: known.message } };
  report(thrown);
  const code = known?.code ?? "unavailable";
  return code === "store_error" || code === "internal_agent_died"
    ? { status: 503, error: { code, message: "The session was cut off, and will be restored. Ask again." } }
    : { status: 500, error: { code, message: "The server failed. Its log has the cause." } };
}

export function failureResponse(thrown: unknown, rest: Reply = {}): Response {
  const { status, error } = failure(thrown);
  return json({ ...rest, error }, status);
}

/** Reads a body as text, and gives up on it as soon as it passes `maxBytes`. */
export async function readText(message: Request | Response, maxBytes: number): Promise<string | undefined> {
  if (Number(message.headers.get("content-length")) > maxBytes) return undefined;
  const reader = message.body?.getReader();
  const decoder = new TextDecoder();
  let text = "";
  for (let bytes = 0; reader; ) {
    const { done, value } = await reader.read();
    if (done) break;
    bytes += value.length;
    if (bytes > maxBytes) return void reader.cancel().catch(() => {});
    text += decoder.decode(value, { stream: true });
  }
  return text + decoder.decode();
}

export async function readBody(request: Request, maxBytes: number): Promise<string> {
  // Another site's page cannot send this type without asking first, so it cannot ride on a cookie.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new Refusal(415, "invalid_input", "Send the header `content-type: application/json`.");
  }
  const text = await readText(request, maxBytes).catch(() => {
    throw badRequest("The body was cut off.");
  });
  if (text === undefined) throw new Refusal(413, "invalid_input", `The body is over ${maxBytes} bytes.`);
  return text;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const MAX_NESTING = 128;

function checkNesting(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > MAX_NESTING) throw badRequest(`The body is nested more than ${MAX_NESTING} deep.`);
  for (const inner of Object.values(value)) checkNesting(inner, depth + 1);
}

/** An empty body is an empty object. */
export function parseObject(text: string, fields: readonly string[]): JsonObject {
  let body: unknown;
  try {
    body = JSON.parse(text || "{}");
  } catch (error) {
    throw badRequest(`The body is not JSON: ${describe(error)}`);
  }
  if (!isObject(body)) throw badRequest("The body must be a JSON object.");
  const unknown = Object.keys(body).find((key) => !fields.includes(key));
  if (unknown !== undefined) {
    const known = fields.join(", ") || "none";
    throw badRequest(`The field \`${unknown.slice(0, 64)}\` is not accepted. The fields are: ${known}.`);
  }
  checkNesting(body, 0);
  return body;
}
