// Reads bodies, within limits of size and nesting.
import { describe } from "../../error.ts";
import { badRequest, Refusal } from "./replies.ts";

export type JsonObject = Record<string, unknown>;

export const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_NESTING = 128;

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
