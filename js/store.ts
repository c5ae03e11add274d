import { RipienoError } from "./error.ts";

/** Where a session's journal lives. */
export interface Store {
  /** The lines appended so far, in order and without line ends. */
  read(): Iterable<string> | AsyncIterable<string> | Promise<Iterable<string>>;
  /**
   * Adds `lines`, all or a first few, and resolves once all are safe. It must reject unless the store
   * holds exactly `stored` lines: that is what keeps two sessions on one store from both acting.
   */
  append(lines: string[], stored: number): void | Promise<void>;
}

/** A store that lasts as long as the object does. */
export function memoryStore(initial: Iterable<string> = []): Store {
  const held = [...initial];
  return {
    read: () => held.slice(),
    append(lines, stored) {
      if (stored !== held.length) throw writtenElsewhere(held.length, stored);
      for (const line of lines) held.push(line);
    },
  };
}

/** What a store throws when its count is not the one that the session expects. */
export function writtenElsewhere(held: number, expected: number): RipienoError {
  const message = `the store holds ${held} lines, not ${expected}: another session has written to it`;
  return new RipienoError("store_error", message);
}
