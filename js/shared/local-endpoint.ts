// The pieces of a model endpoint that lives in this process, behind `ModelOptions.fetch`.

/** Any byte resets the session's idle time-out. */
export const KEEP_ALIVE = ":\n\n";

export function frame(event: object): string {
  return `data: ${JSON.stringify(event)}\n\n`;
}

export function requestBody<T>(init: RequestInit): T {
  return JSON.parse(new TextDecoder().decode(init.body as Uint8Array)) as T;
}

export function eventStream(body: ReadableStream<Uint8Array>): Response {
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

/** A reply that the session does not retry. */
export function refusal(message: string): Response {
  return Response.json({ error: { type: "invalid_request_error", message } }, { status: 400 });
}

/** A role may name another model at its parent's endpoint. Answering with this one would hide that. */
export function otherModel(asked: string, held: string): Response {
  return refusal(`This endpoint is the one model "${held}". To use "${asked}", add it to \`models\`.`);
}
