import { type Exports, type Files, instantiate } from "#glue/workspace";
import { load } from "#wasm/workspace";
import { RipienoError } from "../error.ts";
import type { ErrorCode } from "../generated/types.ts";

export interface WorkspaceLimits {
  /** The total size of the files. Default 128,000,000. */
  maxBytes?: number;
  /** Default 50,000. */
  maxFiles?: number;
}

/** The files in a wasm instance of their own, so that dropping this frees them. */
export interface Tree {
  readonly wasm: Exports;
  readonly files: Files;
}

export const BATCH_BYTES = 1_000_000;
const LARGEST_LIMIT = 1_000_000_000;

export function limitsOf({
  maxBytes = 128_000_000,
  maxFiles = 50_000,
}: WorkspaceLimits): Required<WorkspaceLimits> {
  return { maxBytes: positive("maxBytes", maxBytes), maxFiles: positive("maxFiles", maxFiles) };
}

export function positive(option: string, value: number): number {
  if (Number.isInteger(value) && value > 0 && value <= LARGEST_LIMIT) return value;
  throw new RipienoError("invalid_config", `${option} must be a whole number from 1 to ${LARGEST_LIMIT}.`);
}

export async function newTree(limits: WorkspaceLimits): Promise<Tree> {
  const { maxBytes, maxFiles } = limitsOf(limits);
  const wasm = instantiate(await load());
  return { wasm, files: new wasm.Files(maxBytes, maxFiles) };
}

/** The wasm modules throw their refusals as strings. */
export function asError(thrown: unknown, code: ErrorCode = "invalid_input"): unknown {
  return typeof thrown === "string" ? new RipienoError(code, thrown) : thrown;
}

export function addFile({ files }: Tree, path: string, text: string): void {
  files.add(path, new TextEncoder().encode(text));
}

export function splitLines(lines: string): string[] {
  return lines.split("\n").slice(0, -1);
}

/** The chosen files as `path NUL text NUL`. Each batch is valid only until the next call into the tree. */
export function* batches({ wasm, files }: Tree, step: number, path = "", glob = ""): Generator<Uint8Array> {
  const selection = files.select(path, glob, step);
  try {
    for (;;) {
      const length = selection.next(files, BATCH_BYTES);
      if (length === 0) return;
      yield new Uint8Array(wasm.memory.buffer, selection.address(), length);
    }
  } finally {
    selection.free();
  }
}

/** Throws unless the bytes are UTF-8, and keeps a byte order mark. */
export function exactText(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
}
