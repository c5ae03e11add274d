import type { SessionEvent } from "../../session-types.ts";
import { HEARTBEAT_MS, type Head } from "../protocol.ts";
import { Refusal, report, UNBUFFERED } from "./replies.ts";

/** The most text that waits for one reader, give or take an event. */
const MAX_UNSENT = 1 << 16;
const MAX_CHUNK = 1 << 17;
/** A reader that takes nothing for this many heartbeats is dropped. */
const MAX_IGNORED_BEATS = 3;

export const EVENT_STREAM_HEADERS = { ...UNBUFFERED, "content-type": "text/event-stream" } as const;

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
  dropped?: AbortSignal,
): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  const gone = new AbortController();
  let unsent = "";
  let encoded: Uint8Array | undefined;
  let produced = false;
  let ignoredBeats = 0;
  let heartbeat: ReturnType<typeof setInterval>;
  let wakeReader: (() => void) | undefined;
  let wakeProducer: (() => void) | undefined;

  const isEmpty = (): boolean => unsent === "" && !encoded;
  const leave = (): void => {
    clearInterval(heartbeat);
    unsent = "";
    encoded = undefined;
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
        const fail = (error: unknown): void => {
          leave();
          controller.error(error);
        };
        dropped?.addEventListener("abort", () => fail(new Error("The session has too many readers.")));
        heartbeat = setInterval(() => {
          if (isEmpty()) send(":\n\n");
          else if (++ignoredBeats >= MAX_IGNORED_BEATS) fail(new Error("The client has stopped reading."));
        }, HEARTBEAT_MS);
        const finish = (): void => {
          produced = true;
          if (isEmpty()) clearInterval(heartbeat);
          wakeReader?.();
        };
        produce(send, gone.signal).then(finish, (error: unknown) => {
          // The session was deleted, or the server is closing. The client learns which when it connects again.
          if (error instanceof Refusal) return finish();
          report(error);
          fail(error);
        });
      },
      async pull(controller) {
        if (isEmpty() && !produced) await new Promise<void>((resolve) => (wakeReader = resolve));
        if (gone.signal.aborted) return;
        if (!encoded) {
          encoded = encoder.encode(unsent);
          unsent = "";
          wakeProducer?.();
        }
        // A large event goes in pieces, so that a slow line is seen to be reading.
        const rest = encoded.length > MAX_CHUNK ? encoded.subarray(MAX_CHUNK) : undefined;
        if (encoded.length > 0) controller.enqueue(rest ? encoded.slice(0, MAX_CHUNK) : encoded);
        encoded = rest;
        ignoredBeats = 0;
        if (!produced || !isEmpty()) return;
        leave();
        controller.close();
      },
      cancel: leave,
    },
    { highWaterMark: 0 },
  );
}
