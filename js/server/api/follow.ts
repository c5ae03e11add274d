import type { SessionHost } from "../hosting/session-host.ts";
import {
  EVENT_STREAM_HEADERS,
  eventFrame,
  eventStream,
  headFrame,
  RECONNECT_FRAME,
  type Send,
} from "../http/event-stream.ts";
import { Refusal } from "../http/replies.ts";
import type { Head } from "../protocol.ts";

export const RESTS_AT = "x-ripieno-rests-at";

/** Past this the oldest reader is dropped, not the newest refused: a host can take a minute to see one leave. */
const MAX_READERS = 256;
/** A reader this many events behind loses the deltas among them, and goes on from the journal. */
const MAX_BUFFERED = 4096;

/** The head of a session that is at rest, if a reader who has event `after` lacks nothing. */
export async function restingHead<Context>(
  host: SessionHost<Context>,
  after: number,
): Promise<Head | undefined> {
  const { busy, seq, incarnation } = await host.entry();
  return !busy && seq > 0 && seq === after ? { seq, incarnation } : undefined;
}

/** A reader does not hold the session: its feed reads on to the end after the session has been let go of. */
function attach<Context>(host: SessionHost<Context>, after: number) {
  return host.read((live) => {
    const opening = host.opening?.since(after) ?? [];
    const from = opening.findLast((event) => "seq" in event)?.seq ?? after;
    const feed = live.session.events({ after: from, maxBuffered: MAX_BUFFERED });
    return { live, opening, feed, last: from, seq: live.seq, isIdle: live.isIdle };
  });
}

type Attachment = Awaited<ReturnType<typeof attach>>;

/** Sends events up to `end`, or until the session leaves memory. Gives the last `seq`, or nothing after a crash. */
async function relay(
  from: Attachment,
  send: Send,
  gone: AbortSignal,
  end = Infinity,
): Promise<number | undefined> {
  const { live, opening, feed } = from;
  let { last } = from;
  const leave = (): void => void feed.return?.();
  gone.addEventListener("abort", leave);
  try {
    for (const event of opening) await send(eventFrame(event));
    if (gone.aborted || last >= end) return last;
    for await (const event of feed) {
      const behind = send(eventFrame(event));
      if (behind) await behind;
      if ("seq" in event) last = event.seq;
      if (last >= end) return last;
    }
    return live.abandoned ? last : undefined;
  } catch {
    return undefined;
  } finally {
    gone.removeEventListener("abort", leave);
    leave();
  }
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
 * The session's events after `after`, as server-sent events.
 *
 * With `staysAtRest` the stream goes on through the session's rests. Otherwise it ends at the first one: with
 * the event `reconnect` or, if the session rests already, at the `seq` that the header `RESTS_AT` gives.
 */
export async function follow<Context>(
  host: SessionHost<Context>,
  after: number,
  staysAtRest: boolean,
  left?: () => void,
): Promise<Response> {
  const { incarnation } = await host.entry();
  // Taken out of this list when it is used, so that a stream at rest keeps no session in memory.
  const first = staysAtRest && (await restingHead(host, after)) ? [] : [await attach(host, after)];
  const seq = first[0]?.seq ?? after;
  const end = !staysAtRest && first[0]?.isIdle && after < seq ? seq : undefined;
  if (after > seq) {
    void first[0]?.feed.return?.();
    throw new Refusal(404, "not_found", `There is no event ${after}: the journal ends at ${seq}.`);
  }

  const relayFrom = async (last: number, send: Send, gone: AbortSignal): Promise<number | undefined> =>
    relay(first.pop() ?? (await attach(host, last)), send, gone, end);

  async function produce(send: Send, gone: AbortSignal): Promise<void> {
    send(headFrame({ seq, incarnation }));
    for (let last: number | undefined = after; ; ) {
      if (first.length === 0) {
        await sleep(host, last, gone);
        if (gone.aborted || (await host.entry()).incarnation !== incarnation) return;
      }
      last = await relayFrom(last, send, gone);
      if (gone.aborted || (end !== undefined && last === end)) return;
      // The Worker goes on from `end`, so a stream that falls short of it must not look complete.
      if (end !== undefined) throw new Error("The journal could not be read to its end.");
      // With the work unfinished, loading it again at once could go round for ever. The client backs off.
      if (last === undefined || ((await host.entry()).busy && !host.live)) return;
      if (!staysAtRest) return void send(RECONNECT_FRAME);
    }
  }

  const { readers } = host;
  const reader = new AbortController();
  const [oldest] = readers.add(reader);
  if (readers.size > MAX_READERS && oldest && readers.delete(oldest)) oldest.abort();
  const leave = (): void => {
    readers.delete(reader);
    left?.();
  };
  const body = eventStream((send, gone) => produce(send, gone).finally(leave), reader.signal);
  const headers = { ...EVENT_STREAM_HEADERS, ...(end !== undefined && { [RESTS_AT]: `${end}` }) };
  return new Response(body, { headers });
}
