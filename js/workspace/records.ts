// The workspace's `tool_state` records. They are stored data: docs/workspace.md specifies them, and
// every later release must read version 1.
import { describe, RipienoError } from "../error.ts";
import {
  addFile,
  BATCH_BYTES,
  batches,
  exactText,
  newTree,
  type Tree,
  type WorkspaceLimits,
} from "./tree.ts";

export const DEFAULT_NAME = "workspace";
const VERSION = 1;
/** A smaller part stays readable in the journal. */
const DEFLATE_FROM_BYTES = 64_000;
/** A batch, and then one file of the largest size. */
const MAX_PART_BYTES = 10_000_000;

export interface Change {
  step: number;
  by: string;
  files: { path: string; splices: [at: number, removed: number, text: string][] | null; from?: string }[];
}

export interface ReadMark {
  by: string;
  path: string;
  whole: boolean;
}

type Body =
  | { type: "files"; part: number; files?: [path: string, text: string][]; deflated?: string }
  | { type: "start"; parts: number }
  | ({ type: "change" } & Change)
  | ({ type: "read" } & ReadMark);

export type WorkspaceRecord = { version: number } & Body;

export function record(body: Body): WorkspaceRecord {
  return { version: VERSION, ...body };
}

export async function* startRecords(tree: Tree): AsyncGenerator<WorkspaceRecord> {
  let part = 0;
  for (const batch of batches(tree, 0)) {
    if (batch.length < DEFLATE_FROM_BYTES) {
      const pieces = exactText(batch).split("\0");
      const files = Array.from({ length: pieces.length >> 1 }, (_, index) =>
        pieces.slice(2 * index, 2 * index + 2),
      );
      yield record({ type: "files", part: part++, files: files as [string, string][] });
    } else {
      const deflated = await transform(batch.slice(), new CompressionStream("deflate"));
      yield record({ type: "files", part: part++, deflated: tree.wasm.to_base64(deflated) });
    }
  }
  yield record({ type: "start", parts: part });
}

async function transform(
  bytes: Uint8Array,
  stream: CompressionStream | DecompressionStream,
): Promise<Uint8Array> {
  const reader = new Blob([bytes as BlobPart]).stream().pipeThrough<Uint8Array>(stream).getReader();
  const pieces: Uint8Array[] = [];
  let length = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    pieces.push(next.value);
    length += next.value.length;
    if (length > MAX_PART_BYTES) {
      await reader.cancel();
      throw "A list of files is too large.";
    }
  }
  const whole = new Uint8Array(length);
  pieces.reduce((at, piece) => {
    whole.set(piece, at);
    return at + piece.length;
  }, 0);
  return whole;
}

/** Rebuilds a tree from its records, one at a time. */
export class Recording {
  /** Unset until the starting files are whole. */
  tree: Tree | undefined;
  readonly changes: Change[] = [];
  readonly #limits: WorkspaceLimits;
  #starting: Tree | undefined;
  #parts = 0;

  constructor(limits: WorkspaceLimits) {
    this.#limits = limits;
  }

  async add(data: unknown): Promise<void> {
    try {
      const next = data as WorkspaceRecord;
      if (next?.version > VERSION) throw `It has version ${next.version}, which needs a newer Ripieno.`;
      if (next?.version !== VERSION) throw "It has no version.";
      await (this.tree ? this.#continue(this.tree, next) : this.#start(next));
    } catch (cause) {
      throw new RipienoError("invalid_journal", `A workspace record cannot be read. ${describe(cause)}`, {
        cause,
      });
    }
  }

  async #start(next: WorkspaceRecord): Promise<void> {
    if (next.type !== "files" && next.type !== "start") throw "It comes before the starting files.";
    const part = next.type === "files" ? next.part : next.parts;
    // A session that was cut off while it recorded the files begins again at part 0.
    if (part === 0) [this.#starting, this.#parts] = [await newTree(this.#limits), 0];
    if (!this.#starting || part !== this.#parts++) throw "A part of the starting files is missing.";
    const { wasm, files } = this.#starting;
    if (next.type === "start") {
      this.tree = this.#starting;
    } else if (next.deflated === undefined) {
      for (const [path, content] of list(next.files).map(list))
        addFile(this.#starting, text(path), text(content));
    } else {
      // Room for as much again as the parts so far, each time that their number doubles.
      if ((part & (part - 1)) === 0) files.reserve((part + 4) * BATCH_BYTES);
      files.unpack(
        await transform(wasm.from_base64(text(next.deflated)), new DecompressionStream("deflate")),
      );
    }
  }

  #continue({ wasm, files }: Tree, next: WorkspaceRecord): void {
    if (next.type === "read") {
      files.mark_read(text(next.by), text(next.path), next.whole === true);
      return;
    }
    if (next.type !== "change") throw `The type "${next.type}" does not belong here.`;
    const edits = new wasm.Edits();
    try {
      for (const { path, splices, from } of list(next.files)) {
        edits.file(text(path), splices === null, from === undefined ? from : text(from));
        for (const [at, removed, inserted] of splices === null ? [] : list(splices)) {
          edits.splice(count(at), count(removed), text(inserted));
        }
      }
      files.replay(count(next.step), text(next.by), edits);
    } finally {
      edits.free();
    }
    this.changes.push(next);
  }
}

// wasm-bindgen does not check the types of arguments.
function expect<T>(value: T, fits: boolean, kind: string): T {
  if (!fits) throw `It has something else where ${kind} belongs.`;
  return value;
}

function text(value: string | undefined): string {
  return expect(value as string, typeof value === "string", "text");
}

function count(value: number): number {
  return expect(value, value >>> 0 === value, "a whole number");
}

function list<T>(value: T[] | undefined): T[] {
  return expect(value as T[], Array.isArray(value), "a list");
}
