import { describe, RipienoError } from "../../error.ts";
import type { Store } from "../../store.ts";
import type { SessionIdentity } from "../options.ts";

/** What the server must know of a session without loading its journal. */
export interface Entry extends SessionIdentity {
  incarnation: string;
  /** Whether work may be unfinished. It is set before the work starts. */
  busy: boolean;
  /** The last stored event, if it is not `busy`. */
  seq: number;
  /** The last `run_finished` event that is dealt with. */
  notified: number;
  /** Whether `onFinish` has failed, and is to be called again. */
  owesHook: boolean;
  /** How often the run was resumed since it last got anywhere. */
  resumes: number;
  /** How often the timer found the work cut off since then. */
  wakes: number;
}

function parse(line: string): Entry | undefined {
  try {
    return JSON.parse(line) as Entry;
  } catch {
    // A crash tore it, so what it announced never started.
    return undefined;
  }
}

/** A small store beside the journal. Each line is a whole entry, and the last one counts. */
export class Ledger {
  readonly #store: Store;
  #writes: Promise<void> = Promise.resolve();
  #known: { entry: Entry | undefined; lines: number } | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Nothing, if the session does not exist. */
  async read(): Promise<Entry | undefined> {
    this.#known ??= await this.#guard(async () => {
      let entry: Entry | undefined;
      const lines: string[] = [];
      for await (const line of await this.#store.read()) lines.push(line);
      for (let index = lines.length - 1; !entry && index >= 0; index--) entry = parse(lines[index] as string);
      return { entry, lines: lines.length };
    });
    return this.#known.entry;
  }

  /** Writes take turns, so that none undoes another. */
  write(changes: Partial<Entry>): Promise<void> {
    const written = this.#writes.then(() => this.#write(changes));
    this.#writes = written.catch(() => {});
    return written;
  }

  async #write(changes: Partial<Entry>): Promise<void> {
    const before = await this.read();
    const entry = { ...before, ...changes } as Entry;
    const line = JSON.stringify(entry);
    if (line === JSON.stringify(before)) return;
    const lines = this.#known?.lines ?? 0;
    await this.#guard(async () => this.#store.append([line], lines));
    this.#known = { entry, lines: lines + 1 };
  }

  forget(): void {
    this.#known = undefined;
  }

  async #guard<T>(use: () => Promise<T>): Promise<T> {
    try {
      return await use();
    } catch (cause) {
      this.forget();
      throw new RipienoError("store_error", `The session's ledger failed: ${describe(cause)}`, { cause });
    }
  }
}
