import { RipienoError } from "../error.ts";
import type { StoredEvent } from "../generated/types.ts";
import type { EventsOptions, SessionEvent } from "../session-types.ts";

/** What a feed reads from: a local session or a remote one. */
export interface EventSource {
  listen(listener: (event: SessionEvent) => void): () => void;
  /** The first page of the stored events after `after`, up to `upTo`. */
  stored(after: number, upTo: number): StoredEvent[];
  /** The last stored event that a new listener will not get. */
  readonly emitted: number;
  readonly ended: boolean;
  /** Why it ended, if readers should throw. */
  readonly failure: Error | undefined;
  readonly endListeners: Set<() => void>;
}

/** Reads stored events from the journal a page at a time, then follows live ones. */
export function eventFeed(
  source: EventSource,
  options: EventsOptions = {},
): AsyncIterableIterator<SessionEvent> {
  const { signal, maxBuffered = 1_000_000 } = options;
  let seen = options.after ?? 0;
  if (!Number.isInteger(seen)) throw new RipienoError("invalid_input", "`after` must be a whole number");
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
  const off = source.listen((event) => {
    if (live.push(event) > maxBuffered) {
      live = [];
      liveAfter = source.emitted;
    }
    wake();
  });
  const close = (): void => {
    closed = true;
    live = [];
    off();
    source.endListeners.delete(wake);
    signal?.removeEventListener("abort", close);
    wake();
  };
  source.endListeners.add(wake);
  signal?.addEventListener("abort", close);
  if (signal?.aborted) close();
  liveAfter = source.emitted;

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
        if (seen < liveAfter) ready = source.stored(seen, liveAfter);
        else if (live.length > 0) [ready, live] = [live, ready];
        else if (!source.ended) await new Promise<void>((resume) => waiting.push(resume));
        else {
          close();
          if (source.failure) throw source.failure;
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
