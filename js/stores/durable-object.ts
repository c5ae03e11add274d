import { RipienoError } from "../error.ts";
import { writtenElsewhere } from "../store.ts";
import type { DeletableStore } from "./types.ts";

/** What the store uses of a SQLite-backed Durable Object's `ctx.storage`. */
export interface SqliteStorage {
  readonly sql: { exec(query: string, ...bindings: (string | number)[]): { toArray(): unknown[] } };
  transactionSync<T>(closure: () => T): T;
  sync(): Promise<void>;
}

/** Rows are billed, so an append is one row, or several if it is large. */
interface Row {
  id: number;
  /** How many lines the store holds once this row's append is complete. */
  lines: number;
  /** The next piece of the JSON Lines text. */
  text: string;
}

/** A UTF-16 unit takes at most 3 bytes, and a row holds 2 MB. */
const ROW_UNITS = 500_000;
const ROWS_PER_READ = 32;

function* pieces(text: string): Generator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + ROW_UNITS;
    // SQLite holds UTF-8, which has no form for half of a surrogate pair.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    yield text.slice(start, end);
  }
}

/** A store in the table `ripieno_<name>` of a Durable Object's SQLite database. */
export function durableObjectStore(storage: SqliteStorage, name = "journal"): DeletableStore {
  if (typeof storage?.transactionSync !== "function" || !storage.sql) {
    throw new RipienoError("invalid_config", "Pass `ctx.storage` of a class listed in `new_sqlite_classes`.");
  }
  if (!/^[a-z0-9_]{1,64}$/.test(name)) {
    const message = "A Durable Object store's name is 1 to 64 lower-case letters, digits or underscores.";
    throw new RipienoError("invalid_config", message);
  }
  const table = `ripieno_${name}`;
  const query = (text: string, ...bindings: (string | number)[]): Row[] =>
    storage.sql.exec(text, ...bindings).toArray() as Row[];
  // Only a write makes the table, so that looking for a session leaves no billed storage behind.
  const exists = (): boolean => query("SELECT 1 FROM sqlite_master WHERE name = ?", table).length > 0;
  const count = (): number =>
    (exists() && query(`SELECT lines FROM ${table} ORDER BY id DESC LIMIT 1`)[0]?.lines) || 0;

  return {
    *read() {
      if (!exists()) return;
      let rest = "";
      for (let last = 0, more = true; more; ) {
        const rows = query(
          `SELECT id, text FROM ${table} WHERE id > ? ORDER BY id LIMIT ?`,
          last,
          ROWS_PER_READ,
        );
        more = rows.length === ROWS_PER_READ;
        for (const { id, text } of rows) {
          last = id;
          const lines = text.split("\n");
          lines[0] = rest + lines[0];
          rest = lines.pop() ?? "";
          yield* lines;
        }
      }
    },
    async append(lines, stored) {
      storage.transactionSync(() => {
        const held = count();
        if (held !== stored) throw writtenElsewhere(held, stored);
        if (lines.length === 0) return;
        if (held === 0)
          query(`CREATE TABLE IF NOT EXISTS ${table} (id INTEGER PRIMARY KEY, lines INTEGER, text TEXT)`);
        for (const piece of pieces(`${lines.join("\n")}\n`)) {
          query(`INSERT INTO ${table} (lines, text) VALUES (?, ?)`, stored + lines.length, piece);
        }
      });
      await storage.sync();
    },
    async delete() {
      query(`DROP TABLE IF EXISTS ${table}`);
      await storage.sync();
    },
  };
}
