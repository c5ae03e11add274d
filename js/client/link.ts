import { createParser } from "eventsource-parser";
import { RipienoError } from "../error.ts";
import { HEARTBEAT_MS, type Head } from "../server/protocol.ts";
import type { Mirror } from "./mirror.ts";
import {
  backOff,
  Outage,
  readReply,
  send,
  type TransportOptions,
  throwIfFailed,
  unreachable,
} from "./transport.ts";

export type Connection = "connected" | "reconnecting" | "closed";

/** A connection that is silent for this long is dead, whatever the socket says. */
const MAX_SILENCE_MS = 3 * HEARTBEAT_MS;
/** `connect` gives up after this many attempts. Once connected, a link never does. */
export const FIRST_ATTEMPTS = 4;

/** Keeps a mirror fed from the server's event stream, through any number of reconnections. */
export class Link {
  status: Connection = "reconnecting";
  /** What the server said when the stream last opened. */
  head: Head | undefined;
  /** Aborts when the link is closed. */
  readonly closed: AbortSignal;
  onStatus: ((status: Connection, error?: RipienoError) => void) | undefined;
  readonly #closing = new AbortController();
  readonly #options: TransportOptions;
  readonly #url: string;
  readonly #mirror: Mirror;
  #failures = 0;
  #hurry: AbortController | undefined;

  constructor(options: TransportOptions, url: string, mirror: Mirror) {
    this.closed = this.#closing.signal;
    this.#options = options;
    this.#url = url;
    this.#mirror = mirror;
    void this.#keepOpen();
  }

  close(error?: RipienoError): void {
    if (this.closed.aborted) return;
    this.#closing.abort();
    this.#hurry?.abort();
    this.#mirror.end(error);
    this.#setStatus("closed", error);
  }

  /** Another request has got through, so there is no point in waiting to reconnect. */
  serverIsBack(): void {
    this.#hurry?.abort();
  }

  #setStatus(status: Connection, error?: RipienoError): void {
    if (status === this.status || this.status === "closed") return;
    this.status = status;
    try {
      this.onStatus?.(status, error);
    } catch (thrown) {
      console.error("Ripieno's onConnection threw:", thrown);
    }
  }

  async #keepOpen(): Promise<void> {
    while (!this.closed.aborted) {
      try {
        await this.#read();
      } catch (thrown) {
        if (this.closed.aborted) return;
        const error = thrown instanceof RipienoError ? thrown : unreachable(thrown);
        this.#failures++;
        if (!(error instanceof Outage) || (!this.head && this.#failures >= FIRST_ATTEMPTS))
          return this.close(error);
        this.#hurry = new AbortController();
        this.#setStatus("reconnecting", error);
        await backOff(this.#failures - 1, this.#hurry.signal);
      }
    }
  }

  #opened(head: Head): void {
    if (this.head && this.head.incarnation !== head.incarnation) {
      throw new RipienoError("not_found", "The session was deleted, and another has taken its id.");
    }
    this.head = head;
    this.#setStatus("connected");
    this.#mirror.wake();
  }

  /** Reads one stream. It returns only if the server has asked for a new one. */
  async #read(): Promise<void> {
    const attempt = new AbortController();
    let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
    const abort = (): void => {
      attempt.abort();
      // A custom fetch may ignore the signal.
      reader?.cancel().catch(() => {});
    };
    let heardAt = Date.now();
    const openedAt = heardAt;
    const watchdog = setInterval(() => Date.now() - heardAt > MAX_SILENCE_MS && abort(), HEARTBEAT_MS);
    this.closed.addEventListener("abort", abort);
    let wasAsked = false;
    const parser = createParser({
      onEvent: ({ event, data }) => {
        if (this.closed.aborted) return;
        if (event === "head") return this.#opened(JSON.parse(data));
        // A stream that opens and then fails must still back off, so only news counts as success.
        this.#failures = 0;
        if (event === "reconnect") wasAsked = true;
        else if (!event) this.#mirror.receive(data);
      },
    });
    try {
      const response = await send(this.#options, `${this.#url}/events?after=${this.#mirror.emitted}`, {
        headers: { accept: "text/event-stream" },
        signal: attempt.signal,
      });
      if (!response.headers.get("content-type")?.startsWith("text/event-stream")) {
        throwIfFailed(await readReply(response));
        throw new RipienoError("unavailable", "The server did not answer with an event stream. Check `url`.");
      }
      reader = response.body?.getReader();
      const decoder = new TextDecoder();
      while (reader && !attempt.signal.aborted) {
        const { done, value } = await reader.read();
        if (done) break;
        heardAt = Date.now();
        parser.feed(decoder.decode(value, { stream: true }));
      }
      if (!wasAsked) throw new Outage("unavailable", "The event stream ended.");
    } finally {
      if (Date.now() - openedAt > 5000 && reader) this.#failures = 0;
      clearInterval(watchdog);
      this.closed.removeEventListener("abort", abort);
      abort();
    }
  }
}
