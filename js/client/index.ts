import { RipienoError } from "../error.ts";
import { replay } from "../replay.ts";
import { SESSION_ID, SESSION_ID_RULE } from "../server/protocol.ts";
import { COUNT, checkOptions, FUNCTION, TEXT } from "../shared/check-options.ts";
import { type Connection, FIRST_ATTEMPTS, Link } from "./link.ts";
import { Mirror } from "./mirror.ts";
import { type RemoteSession, randomId, remoteSession } from "./remote.ts";
import { backOff, Outage, readReply, send, type TransportOptions, throwIfFailed } from "./transport.ts";

export { RipienoError } from "../error.ts";
export type { Connection, RemoteSession };

export interface ConnectOptions extends TransportOptions {
  /** Where the API is, such as `/sessions`. It may be relative in a page. */
  url: string | URL;
  /** Which of this user's sessions. By default, a new one. */
  id?: string | undefined;
  /** With false, an id that the server does not have is `not_found`. Default true. */
  create?: boolean;
  /** Aborts the connecting, and nothing after it. */
  signal?: AbortSignal;
  /** How long a call is repeated while the server is down. Events are waited for without end. Default 60,000. */
  giveUpAfterMs?: number;
  /** Told of each change. An `error` says why the stream broke, or why it was closed for good. */
  onConnection?(status: Connection, error?: RipienoError): void;
}

function check(options: ConnectOptions): void {
  checkOptions(
    "connect",
    options,
    { url: ["the API's URL", (value: unknown) => typeof value === "string" || value instanceof URL] },
    {
      id: TEXT,
      create: ["true or false", (value) => typeof value === "boolean"],
      headers: [
        "an object or a function",
        (value) => typeof value === "object" || typeof value === "function",
      ],
      credentials: TEXT,
      fetch: FUNCTION,
      signal: ["an AbortSignal", (value: unknown) => value instanceof AbortSignal],
      giveUpAfterMs: COUNT,
      onConnection: FUNCTION,
    },
  );
}

async function createOn(
  options: ConnectOptions,
  url: string,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  const init = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ id }),
    signal,
  };
  for (let failures = 0; ; failures++) {
    try {
      return throwIfFailed(await readReply(await send(options, url, init)));
    } catch (error) {
      if (!(error instanceof Outage) || failures + 1 >= FIRST_ATTEMPTS || signal.aborted) throw error;
      await backOff(failures, signal);
    }
  }
}

/** Opens a session on a server. It resolves once it has caught up, so `state()` is current. */
export async function connect(options: ConnectOptions): Promise<RemoteSession> {
  check(options);
  const {
    id = randomId(),
    create = true,
    giveUpAfterMs = 60_000,
    signal = new AbortController().signal,
  } = options;
  if (!SESSION_ID.test(id)) throw new RipienoError("invalid_config", SESSION_ID_RULE);
  const base = String(options.url).replace(/\/+$/, "");
  if (/[?#]/.test(base))
    throw new RipienoError("invalid_config", "connect: `url` cannot have a query. Use `headers`.");
  const url = `${base}/${id}`;

  let link: Link | undefined;
  const abort = (): void => link?.close();
  signal.addEventListener("abort", abort);
  try {
    const [fold] = await Promise.all([replay([]), create && createOn(options, base || "/", id, signal)]);
    signal.throwIfAborted();
    const mirror = new Mirror(fold);
    link = new Link(options, url, mirror);
    link.onStatus = options.onConnection;
    if (!(await mirror.until(() => mirror.emitted >= (link?.head?.seq ?? Infinity)))) throw mirror.failure;
    return remoteSession({ id, url, options, giveUpAfterMs, mirror, link });
  } catch (error) {
    throw signal.aborted
      ? new RipienoError("interrupted", "Connecting was aborted.", { cause: signal.reason })
      : error;
  } finally {
    signal.removeEventListener("abort", abort);
  }
}
