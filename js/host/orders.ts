import type { Instance } from "../core/instance.ts";
import type { Signal } from "../core/messages.ts";
import type { SessionOptions } from "../options.ts";

/** What it takes to carry out an order, and to tell the core of it. */
export interface Orders {
  readonly instance: Instance;
  readonly options: SessionOptions;
  readonly maxSessionBytes: number;
  /** How to cancel each operation in flight. */
  readonly cancels: Map<number, { abort(): void }>;
  /** Tells the core how operation `id` goes. The core drops word of one that it has cancelled. */
  signal(id: number, signal: Signal, text?: string): void;
  /** Like `signal`, for its last word. */
  settle(id: number, signal: Signal, text?: string): void;
  /** Feeds in a response's next bytes, or its end. */
  feed(id: number, agent: string, chunk: Uint8Array | undefined): void;
}
