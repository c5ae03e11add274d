import { Instance } from "./core/instance.ts";
import { toJson } from "./core/json.ts";
import { StateCache } from "./core/state-cache.ts";
import { RipienoError } from "./error.ts";
import type { Item, QueuedMail, RecordedRequest, SessionState, StoredEvent } from "./generated/types.ts";
import { memoryStore, type Store } from "./store.ts";

/** A journal, readable at any event. It calls no model and no tool. `seq` runs from 0 to `lastSeq`. */
export interface Replay {
  readonly lastSeq: number;
  /** The state just after event `seq`. Moving forward keeps unchanged agents identical. */
  at(seq: number): SessionState;
  /** The request that event `seq` started, or else the last one before it from the same agent. */
  request(seq: number): RecordedRequest;
  /** A new store with the journal up to event `seq`, and the rest of that event's line. */
  branch(seq: number): Store;
  /** What that agent's model would read at event `seq`. */
  transcript(agent: string, seq?: number): Item[];
  /** The mail that waits for that agent at event `seq`. */
  mailbox(agent: string, seq?: number): QueuedMail[];
  /** The events after `after`. */
  events(after?: number): StoredEvent[];
  journal(): Iterable<string>;
  /** Follows a live session: adds its next stored events, skipping any that are already here. */
  extend(events: StoredEvent[]): void;
  /** The built-in pool of nicknames. */
  nicknames(): string[];
}

/** Opens a journal: its lines, or the text of a saved file. */
export async function replay(lines: string | Iterable<string> | AsyncIterable<string>): Promise<Replay> {
  const instance = await Instance.create();
  // Anything but a collection is taken for one line, which is then refused unless it is text.
  const isMany =
    typeof lines === "object" && lines && (Symbol.iterator in lines || Symbol.asyncIterator in lines);
  await instance.load(isMany ? lines : [lines as string]);
  const states = new StateCache(instance);
  const lastSeq = (): number => instance.call((wasm) => wasm.last_seq());
  const checked = (seq: number): number => {
    if (Number.isInteger(seq) && seq >= 0 && seq <= lastSeq()) return seq;
    throw new RipienoError("not_found", `There is no event ${seq}: the journal ends at ${lastSeq()}.`);
  };
  return {
    get lastSeq() {
      return lastSeq();
    },
    at: (seq) => states.at(checked(seq)),
    request: (seq) => instance.query("request", checked(seq)),
    branch: (seq) => memoryStore(instance.lines(checked(seq))),
    transcript: (agent, seq = lastSeq()) => instance.query("transcript", checked(seq), String(agent)),
    mailbox: (agent, seq = lastSeq()) => instance.query("mailbox", checked(seq), String(agent)),
    events(after = 0) {
      const events: StoredEvent[] = [];
      for (const end = lastSeq(); after + events.length < end; ) {
        events.push(...instance.query<StoredEvent[]>("events", end, "", checked(after) + events.length));
      }
      return events;
    },
    journal: () => instance.lines(lastSeq()),
    extend(events) {
      // Outside the call, where an exception would count as a trap.
      const json = toJson(events, "invalid_journal");
      instance.ask((wasm) => wasm.extend(json));
    },
    nicknames: () => instance.query("nicknames", 0),
  };
}
