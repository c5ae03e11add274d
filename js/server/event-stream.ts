import type { SessionEvent } from "../session-types.ts";
import { NO_STORE, report } from "./http.ts";
import { HEARTBEAT_MS, type Head } from "./protocol.ts";

/** The most text that waits for one reader, give or take an event. */
const MAX_UNSENT = 1 << 16;
/** A reader that takes nothing for this many heartbeats is dropped. */
const MAX_IGNORED_BEATS = 3;

export const EVENT_STREAM_HEADERS = {
  ...NO_STORE,
  "content-type": "text/event-stream",
  // These keep proxies and compression from holding events back.
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
} as const;

export const headFrame = (head: Head): string => `retry: 500\nevent: head\ndata: ${JSON.stringify(head)}\n\n`;

/** Ends a stream on purpose: the client connects again at once. */
export const RECONNECT_FRAME = "event: reconnect\ndata: {}\n\n";

export function eventFrame(event: SessionEvent): string {
  return `${"seq" in event ? `id: ${event.seq}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

/** Returns a promise, which must be awaited, only when the reader is behind. */
export type Send = (text: string) => Promise<void> | undefined;

/** A body that `produce` writes at the reader's pace. What gathers during one write goes out as one chunk. */
export function eventStream(
  produce: (send: Send, gone: AbortSignal) => Promise<void>,
): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  const gone = new AbortController();
  let unsent = "";
  let produced = false;
  let ignoredBeats = 0;
  let heartbeat: ReturnType<typeof setInterval>;
  let wakeReader: (() => void) | undefined;
  let wakeProducer: (() => void) | undefined;

  const leave = (): void => {
    clearInterval(heartbeat);
    unsent = "";
    gone.abort();
    wakeProducer?.();
    wakeReader?.();
  };
  const send: Send = (text) => {
    if (gone.signal.aborted) return undefined;
    unsent += text;
    wakeReader?.();
    wakeReader = undefined;
    return unsent.length < MAX_UNSENT ? undefined : new Promise((resolve) => (wakeProducer = resolve));
  };

  return new ReadableStream<Uint8Array>(
    {
      start(controller) {
        heartbeat = setInterval(() => {
          if (unsent === "") return void send(":\n\n");
          if (++ignoredBeats < MAX_IGNORED_BEATS) return;
          leave();
          controller.error(new Error("The client has stopped reading."));
        }, HEARTBEAT_MS);
        // The client sees a stream that ends, and learns the cause when it connects again.
        void produce(send, gone.signal)
          .catch(report)
          .then(() => {
            produced = true;
            if (unsent === "") clearInterval(heartbeat);
            wakeReader?.();
          });
      },
      async pull(controller) {
        if (unsent === "" && !produced) await new Promise<void>((resolve) => (wakeReader = resolve));
        if (gone.signal.aborted) return;
        if (unsent !== "") controller.enqueue(encoder.encode(unsent));
        unsent = "";
        ignoredBeats = 0;
        wakeProducer?.();
        if (!produced) return;
        leave();
        controller.close();
      },
      cancel: leave,
    },
    { highWaterMark: 0 },
  );
}
