import type { Entry } from "./ledger.ts";
import type { Live } from "./live.ts";

const MAX_SESSIONS = 1024;

/**
 * The sessions that were let go of and have not been collected yet. A wasm instance keeps its memory until
 * the collector comes, so reading from it meanwhile is free, and a new one for each read would pile up.
 */
export class Resting {
  /** By incarnation, the longest at rest first. */
  readonly #sessions: Map<string, WeakRef<Live>> = new Map();

  add({ incarnation }: Entry, live: Live): void {
    const sessions = this.#sessions;
    sessions.delete(incarnation);
    const [oldest] = sessions.set(incarnation, new WeakRef(live)).keys();
    if (sessions.size > MAX_SESSIONS) sessions.delete(oldest as string);
  }

  /** Nothing if the journal has gone on since, or if there is work that a load must take up. */
  find({ incarnation, busy, owesHook, seq }: Entry): Live | undefined {
    const live = busy || owesHook ? undefined : this.#sessions.get(incarnation)?.deref();
    try {
      return live?.session.state().seq === seq ? live : undefined;
    } catch {
      // A read has crashed it.
      return undefined;
    }
  }
}
