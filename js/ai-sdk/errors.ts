// An AI SDK error, as the provider sent it. The session alone decides what to retry and when.

import { describe } from "../error.ts";
import { refusal } from "../shared/local-endpoint.ts";

/** What `APICallError`, the gateway's errors and a provider's stream errors may have. */
interface Fields {
  message?: string;
  type?: string;
  code?: string | number;
  statusCode?: number;
  isRetryable?: boolean;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
  cause?: Fields;
  error?: Fields;
}

/** The reply for a call that threw. It throws on if there was no reply, as `fetch` would. */
export function failureResponse(error: unknown): Response {
  const { statusCode = 0, isRetryable, responseBody, responseHeaders, cause } = Object(error) as Fields;
  if (statusCode >= 400 && statusCode <= 599) {
    const body = responseBody || JSON.stringify({ error: { message: describe(error) } });
    return new Response(body, { status: statusCode, headers: responseHeaders ?? cause?.responseHeaders });
  }
  // The SDK marks its own errors, such as a missing key. The rest come from the network.
  if (!isRetryable && Symbol.for("vercel.ai.error") in Object(error)) return refusal(describe(error));
  throw error;
}

/** The `error` of an event in the stream. Older providers wrap it once more. */
export function streamError(error: unknown): object {
  const outer = Object(error) as Fields;
  const { message, type, code, statusCode } = outer.error ?? outer;
  return { message: message ?? describe(error), type, code, status: statusCode };
}
