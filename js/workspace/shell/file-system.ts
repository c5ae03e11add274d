import { type FileContent, type FsStat, type IFileSystem, InMemoryFs } from "just-bash";
import type { Job, JobResult } from "./job.ts";

type Encoding = Parameters<IFileSystem["readFile"]>[1];

interface FileNode {
  size: number;
  /** The workspace's file that it came from. Its bytes are that file's until it is written. */
  origin?: string | undefined;
  bytes?: Uint8Array | undefined;
  mode?: number;
}

type Folder = Map<string, Folder | FileNode>;

const MAX_WRITTEN_BYTES = 128_000_000;
const MESSAGES = {
  ENOENT: "no such file or directory",
  EEXIST: "file already exists",
  EISDIR: "illegal operation on a directory",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  ENOSPC: "no space left on device",
  EINVAL: "invalid argument",
  EPERM: "the workspace cannot hold links",
  EROFS: "read-only file system",
};

function failure(code: keyof typeof MESSAGES, path: string): Error {
  return Object.assign(new Error(`${code}: ${MESSAGES[code]}, '${path}'`), { code });
}

const namesOf = (path: string): string[] => path.split("/").filter(Boolean);

/** The workspace as one command sees it. Files are fetched on demand, and writes are only collected. */
export class DraftFileSystem implements IFileSystem {
  readonly reads = new Set<string>();
  /** What the model should know that a command may not tell it. */
  readonly notes = new Set<string>();
  readonly #root: Folder = new Map();
  readonly #paths: string[];
  readonly #readOnly: boolean;
  readonly #fetch: (path: string) => Promise<Uint8Array>;
  readonly #time = new Date();
  #writtenBytes = 0;

  constructor(job: Job, fetch: (path: string) => Promise<Uint8Array>) {
    this.#readOnly = job.readOnly;
    this.#fetch = fetch;
    this.#paths = job.paths.split("\n").slice(0, -1);
    this.#paths.forEach((path, index) => {
      this.#put(path, { size: job.sizes[index] ?? 0, origin: path });
    });
    for (const folder of job.folders) {
      const names = namesOf(folder);
      const blocked = names.some((_, depth) => this.#isFile(names.slice(0, depth + 1).join("/")));
      if (!blocked) this.#folder(names);
    }
  }

  writes(): JobResult["writes"] {
    const writes: JobResult["writes"] = [];
    for (const [path, node] of walk(this.#root)) {
      if (!(node instanceof Map) && node.bytes) {
        writes.push([path, node.bytes, node.origin === path ? undefined : node.origin]);
      }
    }
    for (const path of this.#paths) if (!this.#isFile(path)) writes.push([path, undefined, undefined]);
    // The tree takes them fastest in order.
    return writes.sort(([a], [b]) => (a < b ? -1 : 1));
  }

  emptyFolders(): Set<string> {
    return new Set(
      [...walk(this.#root)].filter(([, node]) => node instanceof Map && !node.size).map(([path]) => path),
    );
  }

  async readFileBuffer(path: string): Promise<Uint8Array> {
    const node = this.#existing(path);
    if (node instanceof Map) throw failure("EISDIR", path);
    return this.#bytes(node);
  }

  async readFile(path: string, options?: Encoding): Promise<string> {
    const bytes = await this.readFileBuffer(path);
    const encoding = (typeof options === "string" ? options : options?.encoding) ?? "utf8";
    // just-bash's own decoding drops a byte order mark, which `sed -i` would then not write back.
    if (encoding.startsWith("utf")) return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
    return new InMemoryFs({ "/file": bytes }).readFile("/file", encoding);
  }

  async writeFile(path: string, content: FileContent, options?: Encoding): Promise<void> {
    this.#store(path, await encode(content, options));
  }

  async appendFile(path: string, content: FileContent, options?: Encoding): Promise<void> {
    const added = await encode(content, options);
    const old = this.#find(path) ? await this.readFileBuffer(path) : new Uint8Array();
    const bytes = new Uint8Array(old.length + added.length);
    bytes.set(old);
    bytes.set(added, old.length);
    this.#store(path, bytes);
  }

  async exists(path: string): Promise<boolean> {
    return this.#find(path) !== undefined;
  }

  async stat(path: string): Promise<FsStat> {
    const node = this.#existing(path);
    const isDirectory = node instanceof Map;
    const [mode, size] = isDirectory ? [0o755, 0] : [node.mode ?? 0o644, node.size];
    return {
      isFile: !isDirectory,
      isDirectory,
      isSymbolicLink: false,
      mode,
      size,
      mtime: this.#time,
      identity: `workspace:${path}`,
    };
  }

  lstat(path: string): Promise<FsStat> {
    return this.stat(path);
  }

  async mkdir(path: string, options?: { recursive?: boolean }): Promise<void> {
    const node = this.#find(path);
    if (node instanceof Map && options?.recursive) return;
    if (node) throw failure("EEXIST", path);
    this.#mayWrite(path);
    if (!options?.recursive) this.#existing(namesOf(path).slice(0, -1).join("/"));
    this.#folder(namesOf(path));
  }

  async readdir(path: string): Promise<string[]> {
    const node = this.#existing(path);
    if (!(node instanceof Map)) throw failure("ENOTDIR", path);
    return [...node.keys()].sort();
  }

  async rm(path: string, options?: { recursive?: boolean; force?: boolean }): Promise<void> {
    if (options?.force && !this.#find(path)) return;
    const node = this.#existing(path);
    this.#mayWrite(path);
    if (node instanceof Map && node.size > 0 && !options?.recursive) throw failure("ENOTEMPTY", path);
    const names = namesOf(path);
    this.#folder(names.slice(0, -1)).delete(names.at(-1) ?? "");
  }

  async cp(source: string, target: string, options?: { recursive?: boolean }): Promise<void> {
    if (this.#existing(source) instanceof Map && !options?.recursive) throw failure("EISDIR", source);
    await this.#copy(source, target, false);
  }

  async mv(source: string, target: string): Promise<void> {
    if (source === target) return;
    await this.#copy(source, target, true);
    await this.rm(source, { recursive: true });
  }

  async chmod(path: string, mode: number): Promise<void> {
    const node = this.#existing(path);
    this.#mayWrite(path);
    if (node instanceof Map) return;
    if (mode & 0o111) this.notes.add("File modes last only until the end of the command.");
    node.mode = mode;
  }

  async symlink(_target: string, path: string): Promise<void> {
    throw failure("EPERM", path);
  }

  async link(_existing: string, path: string): Promise<void> {
    throw failure("EPERM", path);
  }

  async readlink(path: string): Promise<string> {
    throw failure(this.#find(path) ? "EINVAL" : "ENOENT", path);
  }

  async realpath(path: string): Promise<string> {
    this.#existing(path);
    return path;
  }

  async utimes(path: string): Promise<void> {
    this.#existing(path);
  }

  resolvePath(base: string, path: string): string {
    return InMemoryFs.prototype.resolvePath(base, path);
  }

  getAllPaths(): string[] {
    return ["/", ...Array.from(walk(this.#root), ([path]) => `/${path}`)];
  }

  async #bytes({ bytes, origin = "" }: FileNode): Promise<Uint8Array> {
    if (bytes) return bytes;
    this.reads.add(origin);
    return this.#fetch(origin);
  }

  async #copy(source: string, target: string, moving: boolean): Promise<void> {
    const node = this.#existing(source);
    if (!(node instanceof Map))
      return this.#store(target, await this.#bytes(node), moving ? node.origin : undefined);
    await this.mkdir(target, { recursive: true });
    for (const name of [...node.keys()]) await this.#copy(`${source}/${name}`, `${target}/${name}`, moving);
  }

  #store(path: string, bytes: Uint8Array, origin?: string): void {
    this.#mayWrite(path);
    const old = this.#find(path);
    if (old instanceof Map) throw failure("EISDIR", path);
    const total = this.#writtenBytes + bytes.length - (old?.bytes?.length ?? 0);
    if (total > MAX_WRITTEN_BYTES) throw failure("ENOSPC", path);
    this.#put(path, { ...old, size: bytes.length, bytes, origin: origin ?? old?.origin });
    this.#writtenBytes = total;
  }

  #mayWrite(path: string): void {
    if (!this.#readOnly) return;
    this.notes.add("You may only read the workspace.");
    throw failure("EROFS", path);
  }

  #find(path: string): Folder | FileNode | undefined {
    let node: Folder | FileNode | undefined = this.#root;
    for (const name of namesOf(path)) node = node instanceof Map ? node.get(name) : undefined;
    return node;
  }

  #isFile(path: string): boolean {
    const node = this.#find(path);
    return node !== undefined && !(node instanceof Map);
  }

  #existing(path: string): Folder | FileNode {
    const node = this.#find(path);
    if (!node) throw failure("ENOENT", path);
    return node;
  }

  /** Makes whatever folders are missing. */
  #folder(names: string[]): Folder {
    let folder = this.#root;
    for (const name of names) {
      const next = folder.get(name) ?? new Map();
      if (!(next instanceof Map)) throw failure("ENOTDIR", names.join("/"));
      folder.set(name, next);
      folder = next;
    }
    return folder;
  }

  #put(path: string, file: FileNode): void {
    const names = namesOf(path);
    this.#folder(names.slice(0, -1)).set(names.at(-1) ?? "", file);
  }
}

function* walk(folder: Folder, prefix = ""): Generator<[string, Folder | FileNode]> {
  for (const [name, node] of folder) {
    yield [prefix + name, node];
    if (node instanceof Map) yield* walk(node, `${prefix}${name}/`);
  }
}

/** Turns text into bytes as just-bash's own file system does. */
async function encode(content: FileContent, options: Encoding): Promise<Uint8Array> {
  const codec = new InMemoryFs();
  await codec.writeFile("/file", content, options as Parameters<IFileSystem["writeFile"]>[2]);
  return codec.readFileBuffer("/file");
}
