// `#file-store` on Node, Deno and Bun.
import type * as Fs from "node:fs";
import type * as Path from "node:path";
import { RipienoError } from "../error.ts";
import { writtenElsewhere } from "../store.ts";
import type { DeletableStore, StoreSet } from "./types.ts";

/** A claim is held for one synchronous write, so one this old was left by a process that died. */
const ABANDONED_MS = 5000;
const EXTENSION = ".jsonl";

interface System {
  fs: typeof Fs;
  path: typeof Path;
  locate(file: string | URL): string;
}

let loaded: Promise<System> | undefined;

function system(): Promise<System> {
  loaded ??= Promise.all([import("node:fs"), import("node:path"), import("node:url")]).then(
    ([fs, path, url]) => ({
      fs,
      path,
      locate: (file) => path.resolve(typeof file === "string" ? file : url.fileURLToPath(file)),
    }),
  );
  return loaded;
}

/** What the file held when this store last read or wrote it. */
interface Extent {
  inode: number;
  bytes: number;
  lines: number;
  /** Its last line has no end: a crash tore it, an editor saved it so, or it is being written. */
  open: boolean;
}

const hasCode = (error: unknown, code: string): boolean => (error as { code?: string })?.code === code;

function orIfMissing<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (hasCode(error, "ENOENT")) return fallback;
    throw error;
  };
}

async function load({ fs }: System, file: string): Promise<{ lines: string[]; extent: Extent }> {
  const handle = await fs.promises.open(file).catch(orIfMissing(undefined));
  try {
    const bytes = (await handle?.readFile()) ?? new Uint8Array();
    const lines = new TextDecoder().decode(bytes).split("\n");
    const open = lines.at(-1) !== "";
    if (!open) lines.pop();
    const inode = (await handle?.stat())?.ino ?? 0;
    return {
      lines: lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line)),
      extent: { inode, bytes: bytes.length, lines: lines.length, open },
    };
  } finally {
    await handle?.close();
  }
}

/**
 * Claims the right to write at offset `bytes`, and returns how to give it up, or nothing if a live
 * process has it. An abandoned claim is stepped over and not removed first, since two processes that
 * both removed it could both go on.
 */
function claim({ fs }: System, file: string, bytes: number): ((written: boolean) => void) | undefined {
  const name = (turn: number): string => `${file}.${bytes}-${turn}.lock`;
  for (let turn = 0; ; turn++) {
    try {
      fs.closeSync(fs.openSync(name(turn), "wx"));
      return (written) => {
        for (let at = written ? 0 : turn; at <= turn; at++) fs.rmSync(name(at), { force: true });
      };
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
    }
    const made = fs.statSync(name(turn), { throwIfNoEntry: false })?.mtimeMs;
    if (made === undefined || Math.abs(Date.now() - made) < ABANDONED_MS) return undefined;
  }
}

/** Adds `text` if the file is still as `extent` has it, and gives its new size and inode if so. */
async function writeAt(
  host: System,
  file: string,
  extent: Extent,
  text: string,
): Promise<Fs.Stats | undefined> {
  const { fs, path } = host;
  const isNew = extent.bytes === 0;
  if (isNew) fs.mkdirSync(path.dirname(file), { recursive: true });
  const release = claim(host, file, extent.bytes);
  if (!release) return new Promise((resolve) => setTimeout(resolve, 10, undefined));

  let descriptor: number | undefined;
  let written: Fs.Stats | undefined;
  try {
    try {
      const now = fs.statSync(file, { throwIfNoEntry: false });
      if ((now?.size ?? 0) !== extent.bytes || (!isNew && now?.ino !== extent.inode)) return undefined;
      // Transcripts are private, so a new file is its owner's alone.
      descriptor = fs.openSync(file, "a", 0o600);
      fs.writeFileSync(descriptor, text);
      written = fs.fstatSync(descriptor);
    } finally {
      release(written !== undefined);
    }
    const open = descriptor;
    await new Promise<void>((resolve, reject) =>
      fs.fdatasync(open, (error) => (error ? reject(error) : resolve())),
    );
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
  // A new file is safe only once its folder is. Windows cannot sync a folder, and needs not.
  if (isNew && path.sep === "/") {
    const folder = await fs.promises.open(path.dirname(file));
    await folder.sync().finally(() => folder.close());
  }
  return written;
}

function storeAt(find: (host: System) => string): DeletableStore {
  let file: string | undefined;
  let known: Extent | undefined;
  const open = async (): Promise<[System, string]> => {
    const host = await system();
    if (file === undefined) {
      // Two links to one file must meet at one claim.
      const given = find(host);
      file = await host.fs.promises.realpath(given).catch(orIfMissing(given));
    }
    return [host, file];
  };
  return {
    async read() {
      const { lines, extent } = await load(...(await open()));
      known = extent;
      return lines;
    },
    async append(lines, stored) {
      const [host, file] = await open();
      const seen = known;
      for (let extent = seen?.lines === stored ? seen : undefined; ; extent = undefined) {
        extent ??= (await load(host, file)).extent;
        if (extent.lines !== stored) throw writtenElsewhere(extent.lines, stored);
        // The same count, but what was read as a torn line was another process in mid-write.
        if (seen?.open && seen.lines === stored && seen.bytes !== extent.bytes) {
          throw new RipienoError(
            "store_error",
            "the file's last line has changed: another session has written to it",
          );
        }
        if (lines.length === 0) return;
        const written = await writeAt(host, file, extent, `${extent.open ? "\n" : ""}${lines.join("\n")}\n`);
        if (!written) continue;
        known = { inode: written.ino, bytes: written.size, lines: stored + lines.length, open: false };
        return;
      }
    },
    async delete() {
      const [{ fs }, file] = await open();
      known = undefined;
      await fs.promises.rm(file, { force: true });
    },
  };
}

function checkPath(path: string | URL): void {
  if ((typeof path === "string" && path !== "") || path instanceof URL) return;
  throw new RipienoError("invalid_config", "A file store needs a path or a file: URL.");
}

/** A JSON Lines file, made with its folders at the first append. An append resolves once it is synced. */
export function fileStore(path: string | URL): DeletableStore {
  checkPath(path);
  return storeAt((host) => host.locate(path));
}

/** Keeps any name inside the folder, and apart from its other spellings where letter case is ignored. */
function fileName(name: string): string {
  const escaped = encodeURIComponent(name).replace(/%..|[A-Z!'()*~]/g, (match) =>
    match.length > 1 ? match : `%${match.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  if (typeof name === "string" && name !== "" && escaped.length <= 200) return escaped + EXTENSION;
  throw new RipienoError("invalid_config", "A file store's name is 1 to 200 characters long, once escaped.");
}

function nameOf(file: string): string[] {
  try {
    const name = decodeURIComponent(file.slice(0, -EXTENSION.length));
    return fileName(name) === file ? [name] : [];
  } catch {
    return [];
  }
}

/** One file for each name, in a folder. */
export function fileStores(folder: string | URL): StoreSet {
  checkPath(folder);
  return {
    open(name) {
      const file = fileName(name);
      return storeAt((host) => host.path.join(host.locate(folder), file));
    },
    async list() {
      const host = await system();
      const files = await host.fs.promises.readdir(host.locate(folder)).catch(orIfMissing([]));
      return files.flatMap(nameOf).sort();
    },
  };
}
