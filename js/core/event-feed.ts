import type { StoredEvent } from "../generated/types.ts";
import type { EventsOptions, SessionEvent } from "../session-types.ts";
import type { Runtime } from "./runtime.ts";

/** Reads stored events from the journal a page at a time, then follows live ones. */
export function eventFeed(runtime: Runtime, options: EventsOptions = {}): AsyncIterableIterator<SessionEvent> {
  const { signal, maxBuffered = 1_000_000 } = options;
  let seen = options.after ?? 0;
  let ready: SessionEvent[] = [];
  let readyAt = 0;
  let live: SessionEvent[] = [];
  /** The journal is read up to here. Later events are in `live`. */
  let liveAfter = 0;
  let closed = false;
  let waiting: (() => void)[] = [];

  const wake = (): void => {
    if (waiting.length === 0) return;
    for (const resume of waiting) resume();
    waiting = [];
  };
  const off = runtime.listen((event) => {
    if (live.push(event) > maxBuffered) {
      live = [];
      liveAfter = runtime.emitted;
    }
    wake();
  });
  const close = (): void => {
    closed = true;
    live = [];
    off();
    runtime.endListeners.delete(wake);
    signal?.removeEventListener("abort", close);
    wake();
  };
  runtime.endListeners.add(wake);
  signal?.addEventListener("abort", close);
  if (signal?.aborted) close();
  liveAfter = runtime.emitted;

  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    async next() {
      while (!closed) {
        const event = ready[readyAt];
        if (event) {
          readyAt++;
          if ("seq" in event) {
            if (event.seq <= seen) continue;
            seen = event.seq;
          }
          return { done: false, value: event };
        }
        readyAt = 0;
        ready = [];
        if (seen < liveAfter) ready = runtime.instance.query<StoredEvent[]>("events", liveAfter, `${seen}`);
        else if (live.length > 0) [ready, live] = [live, ready];
        else if (!runtime.ended) await new Promise<void>((resume) => waiting.push(resume));
        else {
          close();
          if (runtime.instance.crash) throw runtime.instance.crash;
        }
      }
      return { done: true, value: undefined };
    },
    async return() {
      close();
      return { done: true, value: undefined };
    },
  };
}
