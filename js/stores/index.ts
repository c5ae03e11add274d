export { fileStore, fileStores } from "#file-store";
export { memoryStore, type Store } from "../store.ts";
export { durableObjectStore, type SqliteStorage } from "./durable-object.ts";
export { indexedDbStore, indexedDbStores } from "./indexed-db.ts";
export { memoryStores } from "./memory.ts";
export type { DeletableStore, StoreSet } from "./types.ts";
