// Where things live, and how to write them while other builds and tests are reading.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = resolve(fileURLToPath(new URL("../..", import.meta.url)));
export const dist = join(root, "dist");
export const cache = join(root, ".cache");

/** Replaces a file in one step, and leaves it untouched if it already has these contents. */
export function writeIfChanged(path, contents) {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(contents))) return;
  mkdirSync(dirname(path), { recursive: true });
  const temporary = `${path}.${process.pid}.tmp`;
  writeFileSync(temporary, contents);
  renameSync(temporary, path);
}

/** The absolute path of every file below a folder; none if the folder is missing. */
export function filesUnder(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(folder, entry.name)) : [join(folder, entry.name)],
  );
}

/** Writes `{ path, contents }` files, new ones first so that no replaced file imports a missing one. */
export function writeAll(files) {
  const existing = files.filter(({ path }) => existsSync(path));
  const fresh = files.filter((file) => !existing.includes(file));
  for (const { path, contents } of [...fresh, ...existing]) writeIfChanged(path, contents);
}

/** Makes `files` the whole contents of a folder. */
export function replaceFolder(folder, files) {
  writeAll(files);
  const wanted = new Set(files.map(({ path }) => path));
  for (const path of filesUnder(folder)) if (!wanted.has(path)) rmSync(path, { force: true });
}

/** Runs `work` once no other process holds the lock of this name. */
export async function withLock(name, work) {
  const { default: lockfile } = await import("proper-lockfile");
  mkdirSync(join(cache, "locks"), { recursive: true });
  const release = await lockfile.lock(join(cache, "locks", name), {
    realpath: false,
    stale: 60_000,
    retries: { retries: 3600, factor: 1, minTimeout: 500 },
  });
  try {
    return await work();
  } finally {
    await release();
  }
}
