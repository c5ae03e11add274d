import type { SessionEvent } from "../../session-types.ts";
import type { Live } from "./live.ts";

const MAX_EVENTS = 512;
const MAX_AGE_MS = 5000;

/** The first events after a rest, kept so that a reader who is woken by them loses no delta. */
export class Opening {
  readonly #after: number;
  readonly #at = Date.now();
  #events: SessionEvent[] = [];

  constructor(live: Live) {
    this.#after = live.seq;
    const off = live.session.on((event) => {
      if (this.#events.push(event) <= MAX_EVENTS) return;
      off();
      this.#events = [];
    });
  }

  /** The events since `after`, deltas included, if work has only just started there. */
  since(after: number): SessionEvent[] {
    return after === this.#after && Date.now() - this.#at < MAX_AGE_MS ? this.#events.slice() : [];
  }
}
