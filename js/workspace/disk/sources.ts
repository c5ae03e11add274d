// The readers and their libraries load on first use.
import { RipienoError } from "../../error.ts";
import type { WorkspaceView } from "../view.ts";
import type { OpenedFolder, ReadOptions, SourceEntry, SourceFile, SourceFolder } from "./read.ts";

type Content = Blob | Uint8Array;

/**
 * Reads a folder's text files, less those that its .gitignore files name. The source is a directory
 * handle, the files of an `<input webkitdirectory>`, or pairs of a path and its content.
 */
export async function readFolder(
  source: FileSystemDirectoryHandle | Iterable<File | readonly [string, Content]>,
  options: ReadOptions = {},
): Promise<OpenedFolder> {
  const { folderOf, readSource } = await import("./read.ts");
  if (typeof source !== "object" || !source || !("kind" in source || Symbol.iterator in source)) {
    throw new RipienoError(
      "invalid_input",
      "readFolder() takes a directory handle, Files, or [path, bytes] pairs.",
    );
  }
  if ("kind" in source) return readSource(source.name, listHandle(source), options);
  let name = "";
  const files = Array.from(source, (item): [string, SourceFile] => {
    if (!(item instanceof Blob)) return [item[0], sourceFile(item[1])];
    const path = item.webkitRelativePath || `/${item.name}`;
    name = path.slice(0, path.indexOf("/"));
    return [path.slice(name.length + 1), sourceFile(item)];
  });
  return readSource(name, folderOf(files), options);
}

/** Like `readFolder`, for a zip. One folder that holds everything else is taken as the root. */
export async function readZip(zip: Content | ArrayBuffer, options: ReadOptions = {}): Promise<OpenedFolder> {
  return (await import("./zip.ts")).unzip(zip, options);
}

/** A zip of every file. */
export async function toZip(view: WorkspaceView): Promise<Uint8Array<ArrayBuffer>> {
  return (await import("./zip.ts")).zip(view);
}

function listHandle(folder: FileSystemDirectoryHandle): SourceFolder {
  return async () => {
    const entries = new Map<string, SourceEntry>();
    for await (const handle of folder.values() as AsyncIterable<
      FileSystemDirectoryHandle | FileSystemFileHandle
    >) {
      const entry =
        handle.kind === "directory"
          ? { list: listHandle(handle) }
          : { open: () => handle.getFile().then(sourceFile) };
      entries.set(handle.name, entry);
    }
    return entries;
  };
}

function sourceFile(content: Content): SourceFile {
  if (ArrayBuffer.isView(content)) return { size: content.length, bytes: async () => content };
  return {
    // A browser asks the disk for it.
    get size() {
      return content.size;
    },
    bytes: async () => new Uint8Array(await content.arrayBuffer()),
  };
}
