import { exactText } from "../tree.ts";
import type { WorkspaceView } from "../view.ts";

export interface SaveResult {
  /** The files that were written or deleted. */
  saved: string[];
  /** Files that hold something that the workspace never had. If there are any, nothing was saved. */
  conflicts: string[];
}

/** A file's text, or undefined if there is no file. */
type Content = string | undefined;

/** Stands for a folder, or a binary file, in a file's place. */
const SOMETHING_ELSE = Symbol();
const savedTo = new WeakMap<FileSystemDirectoryHandle, Map<string, Content>>();

/** Writes the changes into the folder that the files came from, unless that would overwrite someone's work. */
export async function saveToFolder(
  view: WorkspaceView,
  folder: FileSystemDirectoryHandle,
): Promise<SaveResult> {
  const earlier = savedTo.get(folder) ?? new Map<string, Content>();
  savedTo.set(folder, earlier);
  const changed = view.changes().flatMap(({ path, from }) => (from ? [path, from] : [path]));
  const wanted = [...new Set([...changed, ...earlier.keys()])].sort().map((path) => ({
    path,
    text: view.read(path),
    expected: earlier.has(path) ? earlier.get(path) : view.original(path),
  }));

  const pending: typeof wanted = [];
  const conflicts: string[] = [];
  const absent = new Set<string>();
  const known = new Set([...view.paths(), ...wanted.map(({ path }) => path)]);
  const spellings = new Map<string, number>();
  for (const name of Array.from(known, nameOnDisk)) spellings.set(name, (spellings.get(name) ?? 0) + 1);
  for (const file of wanted) {
    if (file.text === file.expected) continue;
    const onDisk = await read(folder, file.path);
    const name = nameOnDisk(file.path);
    const clashes = onDisk === undefined && absent.size === absent.add(name).size;
    // What was found may be the file of another spelling, whose deletion would take this one too.
    const mayBeAnother = file.expected === undefined && spellings.get(name) !== 1;
    if (onDisk === file.text && !mayBeAnother) earlier.set(file.path, file.text);
    else if (onDisk === file.expected && !clashes) pending.push(file);
    else conflicts.push(file.path);
  }
  if (conflicts.length > 0) return { saved: [], conflicts };

  // Deletions come last, so that a failure part-way loses no moved file.
  pending.sort((a, b) => Number(a.text === undefined) - Number(b.text === undefined));
  for (const { path, text } of pending) {
    await write(folder, path, text);
    earlier.set(path, text);
  }
  return { saved: pending.map(({ path }) => path).sort(), conflicts };
}

/** Many disks take two names that differ only in case for one file. */
function nameOnDisk(path: string): string {
  return path.toLowerCase().normalize();
}

async function locate(
  root: FileSystemDirectoryHandle,
  path: string,
  create: boolean,
): Promise<[FileSystemDirectoryHandle, string]> {
  const names = path.split("/");
  const name = names.pop() ?? "";
  let folder = root;
  for (const next of names) folder = await folder.getDirectoryHandle(next, { create });
  return [folder, name];
}

async function read(root: FileSystemDirectoryHandle, path: string): Promise<Content | typeof SOMETHING_ELSE> {
  try {
    const [folder, name] = await locate(root, path, false);
    const file = await (await folder.getFileHandle(name)).getFile();
    return exactText(new Uint8Array(await file.arrayBuffer()));
  } catch (error) {
    const { name } = error as Error;
    if (name === "NotFoundError") return undefined;
    // A TypeError is bytes that are not UTF-8, or a name that this disk does not allow.
    if (name === "TypeMismatchError" || name === "TypeError") return SOMETHING_ELSE;
    throw error;
  }
}

async function write(root: FileSystemDirectoryHandle, path: string, text: Content): Promise<void> {
  const [folder, name] = await locate(root, path, text !== undefined);
  if (text === undefined) return folder.removeEntry(name);
  const stream = await (await folder.getFileHandle(name, { create: true })).createWritable();
  await stream.write(text);
  await stream.close();
}
