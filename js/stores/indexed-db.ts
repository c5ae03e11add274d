import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import { RipienoError } from "../error.ts";
import { writtenElsewhere } from "../store.ts";
import type { DeletableStore, StoreSet } from "./types.ts";

/** An append's lines as one text, which reads faster than a list. The key has the count of lines after it. */
interface Schema extends DBSchema {
  appends: { key: [name: string, lines: number]; value: string };
}

let connections: Map<string, Promise<IDBPDatabase<Schema>>> | undefined;

function connect(database: string): Promise<IDBPDatabase<Schema>> {
  if (typeof indexedDB === "undefined") {
    throw new RipienoError("store_error", "This host has no IndexedDB. Use fileStore or durableObjectStore.");
  }
  connections ??= new Map();
  const known = connections.get(database);
  if (known) return known;
  const forget = (): void => void connections?.delete(database);
  const opened = openDB<Schema>(database, 1, {
    upgrade: (db) => void db.createObjectStore("appends"),
    // An open connection would block another tab that deletes the database.
    blocking() {
      forget();
      void opened.then((db) => db.close());
    },
    terminated: forget,
  });
  opened.catch(forget);
  connections.set(database, opened);
  return opened;
}

function storeIn(database: string, name: string): DeletableStore {
  if (typeof name !== "string" || name === "") {
    throw new RipienoError("invalid_config", "An IndexedDB store needs a name, such as the session's id.");
  }
  const records = (): IDBKeyRange => IDBKeyRange.bound([name, 0], [name, Infinity]);
  return {
    read: async () =>
      (await (await connect(database)).getAll("appends", records())).flatMap((text) => text.split("\n")),
    async append(lines, stored) {
      // Writing transactions take turns across tabs, so the count cannot change before the write.
      const { store, done } = (await connect(database)).transaction("appends", "readwrite", {
        durability: "strict",
      });
      const write = async (): Promise<void> => {
        const held = (await store.openKeyCursor(records(), "prev"))?.key[1] ?? 0;
        if (held !== stored) throw writtenElsewhere(held, stored);
        if (lines.length > 0) await store.add(lines.join("\n"), [name, stored + lines.length]);
      };
      await Promise.all([write(), done]);
    },
    delete: async () => (await connect(database)).delete("appends", records()),
  };
}

/** The stores in one IndexedDB database, which holds nothing else. */
export function indexedDbStores(database = "ripieno"): StoreSet {
  return {
    open: (name) => storeIn(database, name),
    async list() {
      const names: string[] = [];
      let cursor = await (await connect(database)).transaction("appends").store.openKeyCursor();
      while (cursor) {
        names.push(cursor.key[0]);
        cursor = await cursor.continue([cursor.key[0], Infinity]);
      }
      return names;
    },
  };
}

/** A store in the IndexedDB database `ripieno`, shared by the origin's tabs and workers. */
export function indexedDbStore(name: string): DeletableStore {
  return storeIn("ripieno", name);
}
