import { describe, RipienoError } from "../error.ts";
import type { ToolLog } from "../tool.ts";
import { pacer } from "./pace.ts";
import {
  type Change,
  type ReadMark,
  Recording,
  record,
  startRecords,
  type WorkspaceRecord,
} from "./records.ts";
import { addFile, asError, newTree, type Tree, type WorkspaceLimits } from "./tree.ts";

export type Write = [path: string, text: string | undefined, from?: string | undefined];

interface Outcome {
  text: string;
  change: Change | null;
  read: ReadMark | null;
}

/** The tree that a workspace's tools share, kept in step with its session's journal. */
export class SharedFiles {
  /** Pending while the files load, and while a session attaches. */
  ready: Promise<void>;
  readonly #name: string;
  readonly #limits: WorkspaceLimits;
  #tree: Tree | undefined;
  #changes: Change[] = [];
  #log: ToolLog | undefined;
  /** Why the journal lacks a record. Any later change would not fit it. */
  #broken: string | undefined;

  constructor(files: Iterable<readonly [string, string]>, name: string, limits: WorkspaceLimits) {
    this.#name = name;
    this.#limits = limits;
    this.ready = this.#load([...files]);
  }

  get tree(): Tree {
    if (this.#tree) return this.#tree;
    throw new RipienoError("invalid_input", "The workspace has not loaded: await workspace(...) first.");
  }

  /** Every tool calls this, with the same log. */
  async attach(log: ToolLog): Promise<void> {
    if (log === this.#log) return this.ready;
    if (this.#log && !this.#log.closed) {
      throw new RipienoError(
        "invalid_config",
        "This workspace belongs to a session that is still open. Close that one, or call workspace() for each session.",
      );
    }
    this.#log = log;
    const loaded = this.ready;
    const joined = loaded.then(() => this.#join(log));
    this.ready = joined.catch(() => {
      this.#log = undefined;
      return loaded;
    });
    await Promise.all([joined, this.ready]);
  }

  /** Runs a call of the tree that gives an `Outcome`, and gives its text once the journal has the rest. */
  async apply(call: (tree: Tree) => string, agent?: string): Promise<string> {
    if (this.#broken && !this.#log?.closed) throw `The workspace cannot record its changes: ${this.#broken}`;
    const { text, change, read }: Outcome = JSON.parse(call(this.tree));
    if (change) {
      this.#changes.push(change);
      await this.#write(record({ type: "change", ...change }), agent);
    }
    if (read) await this.#write(record({ type: "read", ...read }), agent);
    return text;
  }

  /** Makes all of `writes` or none, as `by`. */
  commit(by: string, writes: Write[], agent?: string): Promise<string> {
    return this.apply(({ wasm, files }) => {
      const draft = new wasm.Writes();
      try {
        for (const [path, text, from] of writes) draft.write(path, text, from);
        return files.commit(by, draft);
      } finally {
        draft.free();
      }
    }, agent);
  }

  async #load(entries: (readonly [string, string])[]): Promise<void> {
    const tree = await newTree(this.#limits);
    const pace = pacer();
    try {
      // Each character is at least a byte, so this refuses early and the tree checks exactly.
      const characters = entries.reduce((sum, [path, text]) => {
        if (typeof path !== "string" || typeof text !== "string")
          throw `The content of ${path} must be a string.`;
        return sum + text.length;
      }, 0);
      tree.files.check_totals(Math.min(characters, 2 ** 31), entries.length);
      tree.files.reserve(characters * 1.1);
      for (const [path, text] of entries) {
        addFile(tree, path.replace(/^\/+/, ""), text);
        const pause = pace();
        if (pause) await pause;
      }
    } catch (thrown) {
      throw asError(thrown);
    }
    this.#tree = tree;
  }

  async #join(log: ToolLog): Promise<void> {
    const recording = new Recording(this.#limits);
    const pace = pacer();
    for (const data of log.read(this.#name)) {
      await recording.add(data);
      await pace();
    }
    this.#broken = undefined;
    if (recording.tree) {
      this.#tree = recording.tree;
      this.#changes = recording.changes;
      return;
    }
    for await (const part of startRecords(this.tree)) {
      await this.#write(part);
      await pace();
    }
    await Promise.all(this.#changes.map((change) => this.#write(record({ type: "change", ...change }))));
  }

  async #write(data: WorkspaceRecord, agent?: string): Promise<void> {
    if (!this.#log || this.#log.closed) return;
    try {
      await this.#log.write(this.#name, data, agent);
    } catch (error) {
      this.#broken = describe(error);
      throw error;
    }
  }
}
