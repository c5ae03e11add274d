// Chooses and reads the text files of a folder, whatever holds it.
import ignore, { type Ignore } from "ignore";
import { RipienoError } from "../../error.ts";
import { pacer } from "../pace.ts";
import { asError, exactText, newTree, type Tree, type WorkspaceLimits } from "../tree.ts";

export interface ReadOptions extends WorkspaceLimits {
  signal?: AbortSignal;
  /** Called with the number of files read so far. */
  onProgress?(files: number): void;
}

/** A file that was left out, or a folder if the path ends in `/`. */
export interface Skipped {
  path: string;
  reason: "ignored" | "binary" | "not_utf8" | "too_large" | "bad_name";
}

export interface OpenedFolder {
  name: string;
  /** For `workspace()`. */
  files: Record<string, string>;
  skipped: Skipped[];
}

export interface SourceFile {
  size: number;
  bytes(): Promise<Uint8Array>;
}

export type SourceEntry = { list: SourceFolder } | { open(): Promise<SourceFile> };
export type SourceFolder = () => Promise<Map<string, SourceEntry>>;

interface Rules {
  /** The folder of the .gitignore, with its last slash. */
  base: string;
  matcher: Ignore;
}

const NOT_PROJECT_FILES = new Set([".git", "__MACOSX", ".DS_Store"]);
/** Known without reading them, so that they do not count toward `maxBytes`. */
const BINARY_NAME =
  /\.(png|jpe?g|gif|webp|avif|heic|ico|bmp|tiff?|psd|pdf|docx|xlsx|pptx|zip|gz|tgz|bz2|xz|zst|7z|rar|jar|woff2?|ttf|otf|eot|mp[34]|m4a|wav|ogg|flac|mov|webm|avi|wasm|exe|dll|so|dylib|class|pyc|rlib|sqlite|parquet)$/i;
const FILES_AT_ONCE = 32;

/** `prepare` hears which files will be read, in order, before the first is. */
export async function readSource(
  name: string,
  root: SourceFolder,
  options: ReadOptions,
  prepare?: (files: SourceFile[]) => void,
): Promise<OpenedFolder> {
  const pace = pacer(options.signal);
  const { chosen, skipped } = await choose(root, await newTree(options), pace);
  prepare?.(chosen.map(({ file }) => file));
  const texts: [string, string][] = [];
  for (const group of groups(chosen)) {
    for (const { path, bytes } of await Promise.all(
      group.map(async ({ path, file }) => ({ path, bytes: await file.bytes() })),
    )) {
      const text = textOf(bytes);
      if (typeof text === "string") texts.push([path, text]);
      else skipped.push({ path, ...text });
      await pace();
    }
    options.onProgress?.(texts.length);
  }
  return { name, files: Object.fromEntries(texts), skipped };
}

/** Goes by names and sizes alone, so that a folder past a limit is refused before it is read. */
async function choose(
  root: SourceFolder,
  { wasm, files: limits }: Tree,
  pace: () => Promise<void> | undefined,
): Promise<{ chosen: { path: string; file: SourceFile }[]; skipped: Skipped[] }> {
  const chosen: { path: string; file: SourceFile }[] = [];
  const skipped: Skipped[] = [];
  let bytes = 0;

  async function visit(list: SourceFolder, base: string, outer: Rules[]): Promise<void> {
    const entries = await list();
    const rules = [...(await ownRules(entries, base, wasm.max_file_bytes())), ...outer];
    for (const group of groups([...entries].sort(([a], [b]) => (a < b ? -1 : 1)))) {
      const opening: Promise<(typeof chosen)[number]>[] = [];
      const folders: [string, SourceFolder][] = [];
      for (const [name, entry] of group) {
        const path = base + name + ("list" in entry ? "/" : "");
        if (NOT_PROJECT_FILES.has(name)) skipped.push({ path, reason: "ignored" });
        else if (name === ".." || wasm.path_problem(base + name)) skipped.push({ path, reason: "bad_name" });
        else if (isIgnored(path, rules)) skipped.push({ path, reason: "ignored" });
        else if ("list" in entry) folders.push([path, entry.list]);
        else if (BINARY_NAME.test(name)) skipped.push({ path, reason: "binary" });
        else opening.push(entry.open().then((file) => ({ path, file })));
      }
      for (const opened of await Promise.all(opening)) {
        if (opened.file.size > wasm.max_file_bytes()) {
          skipped.push({ path: opened.path, reason: "too_large" });
        } else {
          bytes += opened.file.size;
          limits.check_totals(bytes, chosen.push(opened));
        }
      }
      await pace();
      for (const [path, folder] of folders) await visit(folder, path, rules);
    }
  }

  await visit(root, "", []).catch((thrown: unknown) => {
    throw asError(
      typeof thrown === "string" ? `${thrown} Open a part of the folder, or add to .gitignore.` : thrown,
    );
  });
  return { chosen, skipped };
}

async function ownRules(entries: Map<string, SourceEntry>, base: string, maxBytes: number): Promise<Rules[]> {
  const entry = entries.get(".gitignore");
  if (!entry || "list" in entry) return [];
  const file = await entry.open();
  const bytes = file.size <= maxBytes && (await file.bytes());
  // Going on without its rules could show a model the secrets that they hide.
  if (!bytes || bytes.includes(0)) {
    const fault = bytes ? "is not UTF-8 text (UTF-16, perhaps). Save it as UTF-8" : "is too large";
    throw new RipienoError("invalid_input", `${base}.gitignore ${fault}.`);
  }
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true });
  return [{ base, matcher: matcher.add(new TextDecoder().decode(bytes).split(/\r\n?|\n/)) }];
}

/** The innermost .gitignore that has a rule for the path decides. */
function isIgnored(path: string, rules: Rules[]): boolean {
  for (const [index, { base, matcher }] of rules.entries()) {
    const { ignored, unignored } = matcher.test(path.slice(base.length));
    if (ignored) return true;
    if (!unignored) continue;
    // An outer matcher would still ignore the folder's files, for the folder's sake.
    for (const outer of path.endsWith("/") ? rules.slice(index + 1) : []) {
      outer.matcher.add(`!/${path.slice(outer.base.length).replace(/[*?[\]]/g, "\\$&")}`);
    }
    return false;
  }
  return false;
}

function textOf(bytes: Uint8Array): string | Pick<Skipped, "reason"> {
  try {
    const text = exactText(bytes);
    return text.includes("\0") ? { reason: "binary" } : text;
  } catch {
    const isUtf16 = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] === 0xfe && bytes[1] === 0xff);
    return { reason: bytes.includes(0) && !isUtf16 ? "binary" : "not_utf8" };
  }
}

function* groups<T>(items: T[]): Generator<T[]> {
  for (let at = 0; at < items.length; at += FILES_AT_ONCE) yield items.slice(at, at + FILES_AT_ONCE);
}

/** The folder that a flat list of paths describes. Each level is sorted out only if it is entered. */
export function folderOf(files: (readonly [path: string, file: SourceFile])[]): SourceFolder {
  return async () => {
    const entries = new Map<string, SourceEntry>();
    const folders = new Map<string, [string, SourceFile][]>();
    for (const [spelling, file] of files) {
      const path = spelling.replace(/^(\.?\/)+/, "");
      const slash = path.indexOf("/");
      if (slash < 0) {
        entries.set(path, { open: async () => file });
        continue;
      }
      const name = path.slice(0, slash);
      const inside = folders.get(name) ?? [];
      folders.set(name, inside);
      inside.push([path.slice(slash + 1), file]);
    }
    for (const [name, inside] of folders) entries.set(name, { list: folderOf(inside) });
    return entries;
  };
}
