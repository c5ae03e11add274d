import type { RequestOrigin } from "../options.ts";
import { eventStream, frame } from "../shared/local-endpoint.ts";
import type { Fault, Step } from "./script.ts";

export function errorResponse({
  status,
  message,
  code,
  retryAfter,
}: Extract<Fault, { status: number }>): Response {
  const error = { message: message ?? `Scripted HTTP ${status}.`, code };
  return Response.json(
    { error },
    { status, headers: retryAfter === undefined ? {} : { "retry-after": `${retryAfter}` } },
  );
}

/** Rejects with the signal's reason, as `fetch` does. With `Infinity`, only that ends it. */
function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const finish = (): void => {
      signal.removeEventListener("abort", abort);
      resolve();
    };
    const timer = ms === Infinity ? undefined : setTimeout(finish, ms);
    signal.addEventListener("abort", abort, { once: true });
  });
}

function words(text: string | string[] = []): string[] {
  return typeof text === "string" ? text.split(/(?<=\s)(?=\S)/).filter(Boolean) : text;
}

function deltasOf(step: Step, origin: RequestOrigin): object[] {
  const caller = origin.agent.split("/").at(-1)?.slice(0, 20);
  return [
    ...words(step.reasoning).map((word) => ({ reasoning_content: word })),
    ...words(step.text).map((word) => ({ content: word })),
    ...(step.calls ?? []).map(({ name, arguments: given = {} }, index) => {
      const called = { name, arguments: typeof given === "string" ? given : JSON.stringify(given) };
      return {
        tool_calls: [
          { index, id: `call_${caller}_${origin.step}_${index}`, type: "function", function: called },
        ],
      };
    }),
  ];
}

function endOf({ calls, usage }: Step): string {
  let end = event({
    choices: [{ index: 0, delta: {}, finish_reason: calls?.length ? "tool_calls" : "stop" }],
  });
  if (usage) {
    const { input = 0, cachedInput = 0, output = 0 } = usage;
    const counts = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    end += event({
      choices: [],
      usage: { ...counts, prompt_tokens_details: { cached_tokens: cachedInput } },
    });
  }
  return `${end}data: [DONE]\n\n`;
}

function event(chunk: object): string {
  return frame({ object: "chat.completion.chunk", ...chunk });
}

export interface Playback {
  delayMs: number;
  deltaMs: number;
  speed: number;
  signal: AbortSignal | null | undefined;
}

/** One attempt at a step, as a Chat Completions stream. */
export async function respond(
  step: Step,
  origin: RequestOrigin,
  { delayMs, deltaMs, speed, signal }: Playback,
): Promise<Response> {
  // Ends the waits when the request is aborted or its body is cancelled.
  const over = new AbortController();
  const abort = (): void => over.abort(signal?.reason);
  const release = (): void => signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort, { once: true });
  if (delayMs) await pause(delayMs, over.signal);

  const fault = step.failFirst?.[origin.attempt - 1] ?? step.fail;
  if (fault && "status" in fault) {
    release();
    return errorResponse({ ...fault, retryAfter: fault.retryAfter && fault.retryAfter / speed });
  }
  const deltas = deltasOf(step, origin).slice(
    0,
    fault && ("cutAfter" in fault ? fault.cutAfter : fault.stallAfter),
  );
  const encoder = new TextEncoder();
  let sent = 0;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      if (sent && deltaMs) await pause(deltaMs, over.signal);
      over.signal.throwIfAborted();
      const delta = deltas[sent++];
      if (delta) return controller.enqueue(encoder.encode(event({ choices: [{ index: 0, delta }] })));
      if (!fault) controller.enqueue(encoder.encode(endOf(step)));
      else if ("stallAfter" in fault) await pause(Infinity, over.signal);
      release();
      controller.close();
    },
    cancel(reason) {
      release();
      over.abort(reason);
    },
  });
  return eventStream(body);
}
