import { memoryStore, type Store } from "../store.ts";
import type { StoreSet } from "./types.ts";

/** Stores that last as long as the set does. */
export function memoryStores(): StoreSet {
  const stores = new Map<string, Store>();
  return {
    open: (name) => ({
      read: () => stores.get(name)?.read() ?? [],
      async append(lines, stored) {
        const store = stores.get(name) ?? memoryStore();
        if (stored === 0 && lines.length > 0) stores.set(name, store);
        await store.append(lines, stored);
      },
      delete: async () => void stores.delete(name),
    }),
    list: async () => [...stores.keys()].sort(),
  };
}
