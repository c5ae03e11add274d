// Installs what a fresh machine lacks. Imports no npm package, since it runs before there are any.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./files.mjs";
import { Failure, run, step, which } from "./run.mjs";
import { wasmTarget } from "./wasm.mjs";

/** Runs `npm ci` in a folder unless its dependencies are there at the locked versions. */
export async function ensurePackages(folder = ".") {
  const cwd = join(root, folder);
  const read = (file) => JSON.parse(readFileSync(join(cwd, file), "utf8"));
  const current = Object.entries(read("package-lock.json").packages).every(
    ([path, { version, optional }]) =>
      optional ||
      !path.startsWith("node_modules/") ||
      (existsSync(join(cwd, path, "package.json")) &&
        (!version || read(`${path}/package.json`).version === version)),
  );
  if (current) return;
  step(`Installing npm packages in ${folder}`);
  // Only the test runtimes need install scripts. Ours would start a second build.
  const scripts = folder === "." ? ["--ignore-scripts"] : [];
  await run("npm", ["ci", "--include=dev", "--no-dry-run", ...scripts], {
    cwd,
    env: { RIPIENO_SKIP_PREPARE: "1" },
  });
}

export async function ensureRust() {
  if (!which("cargo"))
    throw new Failure("Rust is missing. Install it from https://rustup.rs and run this again.");
  const libraries = await run("rustc", ["--print", "target-libdir", "--target", wasmTarget], {
    capture: true,
  });
  if (existsSync(libraries.trim())) return;
  if (!which("rustup"))
    throw new Failure(`Rust's ${wasmTarget} target is missing, and so is rustup, which installs it.`);
  step(`Installing Rust's ${wasmTarget} target`);
  await run("rustup", ["target", "add", wasmTarget]);
}
