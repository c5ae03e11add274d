import { strToU8, type UnzipFileInfo, unzipSync, Zip, ZipDeflate } from "fflate";
import { describe, RipienoError } from "../../error.ts";
import { pacer } from "../pace.ts";
import { exactText } from "../tree.ts";
import type { WorkspaceView } from "../view.ts";
import { folderOf, type OpenedFolder, type ReadOptions, readSource, type SourceFile } from "./read.ts";

const MAX_ZIP_BYTES = 512_000_000;
const MAX_ENTRIES = 500_000;
/** fflate walks the whole directory for each batch, and holds the thread while it inflates one. */
const BATCH_BYTES = 2_000_000;

interface Entry extends SourceFile {
  name: string;
}

export async function unzip(
  zip: Blob | Uint8Array | ArrayBuffer,
  options: ReadOptions,
): Promise<OpenedFolder> {
  const title = (zip as File).name ?? "";
  const refuse = (why: string): RipienoError =>
    new RipienoError("invalid_input", `${title || "The zip"} ${why}.`);
  if ((zip instanceof Blob ? zip.size : zip.byteLength) > MAX_ZIP_BYTES) {
    throw refuse(`is over the limit of ${MAX_ZIP_BYTES} bytes`);
  }
  const data = ArrayBuffer.isView(zip)
    ? zip
    : new Uint8Array(zip instanceof Blob ? await zip.arrayBuffer() : zip);
  const extract = (filter: (entry: UnzipFileInfo) => boolean): Map<string, Uint8Array> => {
    try {
      return new Map(Object.entries(unzipSync(data, { filter })));
    } catch (cause) {
      throw refuse(`cannot be read as a zip (${describe(cause)})`);
    }
  };

  const entries: Entry[] = [];
  let queue: Entry[] = [];
  const inflated = new Map<string, Uint8Array>();
  /** Also inflates the files that will be asked for next. */
  function bytesOf(entry: Entry): Uint8Array {
    if (!inflated.has(entry.name)) {
      const names = new Set([entry.name]);
      for (let at = queue.indexOf(entry) + 1, size = 0; size < BATCH_BYTES && at < queue.length; at++) {
        const next = queue[at] as Entry;
        names.add(next.name);
        size += next.size;
      }
      for (const [name, bytes] of extract(({ name }) => names.has(name))) inflated.set(name, bytes);
    }
    const bytes = inflated.get(entry.name);
    inflated.delete(entry.name);
    if (bytes?.length !== entry.size) throw refuse(`is damaged or encrypted at ${entry.name}`);
    return bytes;
  }

  let listed = 0;
  extract(({ name, originalSize }) => {
    if (++listed > MAX_ENTRIES) throw `it has more than ${MAX_ENTRIES} entries`;
    const entry: Entry = { name, size: originalSize, bytes: async () => bytesOf(entry) };
    if (!/[/\\]$|^__MACOSX\//.test(name)) entries.push(entry);
    return false;
  });
  queue = entries.filter(({ name, size }) => name.endsWith(".gitignore") && size < BATCH_BYTES);

  const paths = entries.map(({ name }) => pathOf(name));
  const top = paths[0]?.slice(0, paths[0].indexOf("/") + 1) ?? "";
  const root = top !== "../" && paths.every((path) => path.startsWith(top)) ? top : "";
  const files = entries.map((entry, index) => [paths[index]?.slice(root.length) ?? "", entry] as const);
  return readSource(root.slice(0, -1) || title.replace(/\.zip$/i, ""), folderOf(files), options, (chosen) => {
    queue = chosen as Entry[];
  });
}

/** Windows PowerShell writes backslashes, and macOS writes UTF-8 without saying so, which fflate reads as Latin-1. */
function pathOf(name: string): string {
  const path = name.replaceAll("\\", "/").replace(/^(\.?\/)+/, "");
  if (!/[\x80-\xff]/.test(path) || /[\u0100-\uffff]/.test(path)) return path;
  try {
    return exactText(strToU8(path, true));
  } catch {
    return path;
  }
}

export async function zip(view: WorkspaceView): Promise<Uint8Array<ArrayBuffer>> {
  const pieces: BlobPart[] = [];
  const archive = new Zip((error, piece) => {
    if (error) throw error;
    pieces.push(piece as BlobPart);
  });
  const pace = pacer();
  for (const [path, text] of Object.entries(view.files())) {
    const file = new ZipDeflate(path);
    archive.add(file);
    file.push(strToU8(text), true);
    await pace();
  }
  archive.end();
  return new Uint8Array(await new Blob(pieces).arrayBuffer());
}
