// Serves a rendered script with no latency. Uses only web APIs, so that it runs in every host.
import { marker } from "./text.mjs";

export const headers = { "content-type": "text/event-stream; charset=utf-8" };
export const newStats = () => ({ requests: 0, maxRequest: 0, minSubRequest: null, subAnswers: 0 });

const eventsBeforeText = 4;
const atSign = 64;
const decoder = new TextDecoder();

/** Like a real fetch, encodes or copies a body once. Buffer is the fastest way where there is one. */
const toBytes =
  globalThis.Buffer?.from ??
  ((body) => (typeof body === "string" ? new TextEncoder().encode(body) : body.slice()));

/** Where the last "@@" before `end` starts. */
function lastDelimiter(body, end) {
  let at = body.lastIndexOf(atSign, end - 1);
  while (at > 0 && body[at - 1] !== atSign) at = body.lastIndexOf(atSign, at - 1);
  return at - 1;
}

/** Picks the response that the last marker in a request names, and returns its range of events. */
export function route(script, body, stats) {
  const end = lastDelimiter(body, body.length);
  const key = decoder.decode(body.subarray(lastDelimiter(body, end) + 2, end));
  if (!script.index[key])
    throw new Error(`mock: unscripted request ending in ${decoder.decode(body.subarray(-300))}`);
  const isSub = key[0] === "s";
  stats.requests++;
  stats.maxRequest = Math.max(stats.maxRequest, body.length);
  if (isSub) stats.minSubRequest = Math.min(stats.minSubRequest ?? body.length, body.length);
  if (key === "root.1") stats.subAnswers += decoder.decode(body).split(marker(key)).length - 1;
  return { isSub, events: script.index[key] };
}

/** Returns a function that gives the next `chunk` bytes, or else the next event; undefined at the end. */
export function chunksOf({ bytes, ends }, [first, last], chunk) {
  let event = first;
  let at = first === 0 ? 0 : ends[first - 1];
  return () => {
    if (at === ends[last - 1]) return undefined;
    const from = at;
    at = chunk ? Math.min(at + chunk, ends[last - 1]) : ends[event++];
    return new Uint8Array(bytes.buffer, bytes.byteOffset + from, at - from);
  };
}

/** `gate` holds each sub-agent after `parkAfter` deltas. */
export function mockFetch(script, stats, { chunk, parkAfter, gate }) {
  return async (_url, { body }) => {
    const whole =
      typeof body === "string" || ArrayBuffer.isView(body) ? body : await new Response(body).bytes();
    const { isSub, events } = route(script, toBytes(whole), stats);
    return respond(
      chunksOf(script, events, chunk),
      isSub && parkAfter ? eventsBeforeText + parkAfter : -1,
      gate,
    );
  };
}

// A function of its own, so that the stream does not keep the request's body alive.
function respond(next, holdAt, gate) {
  let sent = 0;
  const send = (controller) => {
    const bytes = next();
    if (bytes) controller.enqueue(bytes);
    else controller.close();
  };
  const pull = (controller) => (sent++ === holdAt ? gate.then(() => send(controller)) : send(controller));
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), { headers });
}
