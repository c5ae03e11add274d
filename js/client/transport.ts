import { describe, RipienoError } from "../error.ts";
import type { Asked } from "../options.ts";
import type { Reply } from "../server/protocol.ts";

export interface TransportOptions {
  /** Sent with every request. A function is asked before each, so it can renew a token. */
  headers?: Asked<Record<string, string> | Headers>;
  /** `include` sends cookies to another origin. */
  credentials?: RequestCredentials;
  /** Replaces the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** A failure that may pass: the network's, or a server's that is restarting. */
export class Outage extends RipienoError {}

const PASSING_STATUSES = [408, 429, 502, 503, 504];
const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 5000;

/** Waits before attempt `failures + 1`. The jitter keeps a restarted server's clients from coming at once. */
export function backOff(failures: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    };
    const delay = Math.min(FIRST_DELAY_MS * 2 ** failures, MAX_DELAY_MS) * (0.5 + Math.random() / 2);
    const timer = setTimeout(done, signal.aborted ? 0 : delay);
    signal.addEventListener("abort", done);
  });
}

export function unreachable(cause: unknown): Outage {
  return new Outage("unavailable", `The server cannot be reached: ${describe(cause)}`, { cause });
}

export async function send(options: TransportOptions, url: string, init: RequestInit): Promise<Response> {
  const { fetch = globalThis.fetch, credentials } = options;
  try {
    const headers = new Headers(
      typeof options.headers === "function" ? await options.headers() : options.headers,
    );
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    return await fetch(url, { ...init, headers, ...(credentials && { credentials }) });
  } catch (cause) {
    throw unreachable(cause);
  }
}

/** The API's reply, which may hold an error of the session's. Anything else is thrown. */
export async function readReply<Result>(response: Response): Promise<Reply<Result>> {
  const { status, ok } = response;
  if (status === 204) return {};
  const text = await response.text().catch((cause: unknown) => {
    throw unreachable(cause);
  });
  let reply: Reply<Result> | undefined;
  try {
    reply = JSON.parse(text);
  } catch {
    // A gateway's page, or the wrong URL.
  }
  const error = typeof reply?.error?.code === "string" ? reply.error : undefined;
  if (PASSING_STATUSES.includes(status) || (status >= 500 && !error)) {
    throw new Outage(error?.code ?? "unavailable", error?.message ?? `The server answered ${status}.`);
  }
  if (reply && (ok || error)) return reply;
  const code = status === 401 || status === 403 ? "unauthorized" : "unavailable";
  throw new RipienoError(
    code,
    `The server answered ${status}, and not as Ripieno's API does. Check \`url\`.`,
  );
}

export function throwIfFailed({ error }: Reply): void {
  if (error) throw new RipienoError(error.code, error.message);
}
