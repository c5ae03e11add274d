import {
  EVENT_STREAM_HEADERS,
  eventFrame,
  eventStream,
  headFrame,
  RECONNECT_FRAME,
  type Send,
} from "./event-stream.ts";
import type { SessionHost } from "./host.ts";
import { Refusal } from "./http.ts";
import type { Live } from "./live.ts";
import type { Head } from "./protocol.ts";

export const MAX_READERS = 64;
/** A reader this many events behind loses the deltas among them, and goes on from the journal. */
const MAX_BUFFERED = 4096;

export function checkRoom(readers: number): void {
  if (readers >= MAX_READERS)
    throw new Refusal(429, "unavailable", `The session has ${MAX_READERS} readers already.`);
}

/** The head of a session that is at rest, if a reader who has event `after` lacks nothing. */
export async function restingHead<Context>(
  host: SessionHost<Context>,
  after: number,
): Promise<Head | undefined> {
  const { busy, seq, incarnation } = await host.entry();
  return !busy && seq > 0 && seq === after ? { seq, incarnation } : undefined;
}

/** Sends events until the session leaves memory. Returns the last `seq` sent, or nothing after a crash. */
async function relay<Context>(
  host: SessionHost<Context>,
  after: number,
  send: Send,
  signal: AbortSignal,
): Promise<number | undefined> {
  const attach = (live: Live) => {
    const opening = host.opening(after);
    const last = opening.findLast((event) => "seq" in event)?.seq ?? after;
    return {
      live,
      opening,
      last,
      feed: live.session.events({ after: last, signal, maxBuffered: MAX_BUFFERED }),
    };
  };
  // A reader does not hold the session: the feed reads on to the end after it has been let go of.
  let { live, opening, last, feed } = await host.use(attach);
  for (const event of opening.splice(0)) await send(eventFrame(event));
  try {
    for await (const event of feed) {
      if ("seq" in event) last = event.seq;
      const behind = send(eventFrame(event));
      if (behind) await behind;
    }
  } catch {
    return undefined;
  }
  return live.abandoned ? last : undefined;
}

/** Waits, holding nothing of the session, until it is stirred or the reader goes. */
async function sleep<Context>(host: SessionHost<Context>, after: number, signal: AbortSignal): Promise<void> {
  let wake = (): void => {};
  const woken = new Promise<void>((resolve) => (wake = resolve));
  host.sleepers.add(wake);
  signal.addEventListener("abort", wake);
  try {
    if (!signal.aborted && (await restingHead(host, after))) await woken;
  } finally {
    host.sleepers.delete(wake);
    signal.removeEventListener("abort", wake);
  }
}

/**
 * The session's events after `after`, as server-sent events. With `staysAtRest` the stream goes on through
 * the session's rests, and otherwise it ends at the first one.
 */
export async function follow<Context>(
  host: SessionHost<Context>,
  after: number,
  staysAtRest: boolean,
  left?: () => void,
): Promise<Response> {
  const { busy, seq: restingSeq, incarnation } = await host.entry();
  const seq = busy || restingSeq === 0 ? await host.use((live) => live.seq) : restingSeq;
  if (after > seq)
    throw new Refusal(404, "not_found", `There is no event ${after}: the journal ends at ${seq}.`);
  checkRoom(host.readers);
  host.readers++;
  const body = eventStream(async (send, gone) => {
    try {
      send(headFrame({ seq, incarnation }));
      for (let last: number | undefined = after; !gone.aborted; ) {
        if (staysAtRest) await sleep(host, last, gone);
        if (gone.aborted || (await host.entry()).incarnation !== incarnation) return;
        last = await relay(host, last, send, gone);
        // With the work unfinished, loading it again at once could go round for ever. The client backs off.
        if (last === undefined || ((await host.entry()).busy && !host.live)) return;
        if (!staysAtRest) return void send(RECONNECT_FRAME);
      }
    } catch (error) {
      // It was deleted, or the server is closing.
      if (!(error instanceof Refusal)) throw error;
    } finally {
      host.readers--;
      left?.();
    }
  });
  return new Response(body, { headers: EVENT_STREAM_HEADERS });
}
