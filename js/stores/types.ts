import type { Store } from "../store.ts";

export interface DeletableStore extends Store {
  /** Removes every line. A session that still uses the store ends with `store_error` at its next write. */
  delete(): Promise<void>;
}

/** Stores by name: one for each session. */
export interface StoreSet {
  /** Does no I/O. A name that was never written to is an empty store. */
  open(name: string): DeletableStore;
  /** The names of the stores that have been written to, sorted. */
  list(): Promise<string[]>;
}
