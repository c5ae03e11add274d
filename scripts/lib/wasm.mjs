// Builds one crate into a wasm module and its JavaScript glue.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { cache, dist, root, writeIfChanged } from "./files.mjs";
import { wrapGlue, wrapGlueTypes } from "./glue.mjs";
import { run, runTool } from "./run.mjs";

export const wasmTarget = "wasm32-unknown-unknown";

const modules = {
  // Every session has an instance of its own, so the default 1 MiB stack would be most of its memory.
  core: { folder: "crate/wasm", crate: "ripieno-wasm", stackBytes: 128 * 1024, simd: true },
  workspace: { folder: "crate/workspace", crate: "ripieno-workspace" },
  search: { folder: "crate/workspace/search", crate: "ripieno-search", simd: true },
  roles: { folder: "crate/roles", crate: "ripieno-roles" },
  codex: { folder: "crate/codex", crate: "ripieno-codex" },
};

export const wasmNames = Object.keys(modules).filter((name) =>
  existsSync(join(root, modules[name].folder, "Cargo.toml")),
);

/** Where `#glue/<name>` lives. */
export const glueFolder = (name) => join(cache, "wasm", name);

// What rustc emits for this target by default; the section that lists it is gone by the time wasm-opt runs.
const features = [
  "bulk-memory",
  "multivalue",
  "mutable-globals",
  "nontrapping-float-to-int",
  "reference-types",
  "sign-ext",
];

/** A hash of a compiled module and of all the code that goes on to work on it. */
function fingerprint(input) {
  const xtask = join(root, "crate/xtask/src");
  const tools = readdirSync(xtask).map((file) => join(xtask, file));
  const hash = createHash("sha256");
  for (const file of [input, new URL(import.meta.url), new URL("glue.mjs", import.meta.url), ...tools])
    hash.update(readFileSync(file));
  return hash.digest("hex");
}

/** `release` adds wasm-opt; `names` keeps function names for profilers and stack traces. */
export async function buildWasm(name, { release, names }) {
  const input = await compile(modules[name]);
  const output = join(dist, "wasm", `${name}.wasm`);
  const folder = glueFolder(name);
  const stampPath = join(folder, "stamp");
  const source = fingerprint(input);
  const stamp = (optimised) => JSON.stringify({ source, names, optimised });
  const previous = existsSync(stampPath) && existsSync(output) && readFileSync(stampPath, "utf8");
  if (previous === stamp(true) || previous === stamp(release)) return;

  const bindgen = ["run", "-q", "-p", "xtask", "--target-dir", join(root, "target/xtask"), "--"];
  const options = [names ? "--names" : release && "--strip-panics", name === "core" && "--no-externref"];
  await run("cargo", [...bindgen, input, folder, ...options.filter(Boolean)]);
  const bound = join(folder, "module_bg.wasm");
  if (release) {
    const flags = [
      // Nothing lives in the first KiB: it is the far end of the stack.
      "--low-memory-unused",
      ...["--flatten", "--rereloop", "-Oz", "-Oz"],
      // Runs of zeros compress better than the segment headers that would replace them.
      "--skip-pass=memory-packing",
      // Hosts compile a function at its first call, so a large one made of rare paths slows every start.
      "--one-caller-inline-max-function-size=20",
      ...(modules[name].simd ? ["--enable-simd"] : []),
      ...(names ? ["-g"] : []),
      ...features.map((feature) => `--enable-${feature}`),
    ];
    await runTool("binaryen/bin/wasm-opt", [bound, "-o", bound, ...flags]);
  }
  const generated = (file) => readFileSync(join(folder, file), "utf8");
  writeIfChanged(join(folder, "glue.js"), wrapGlue(generated("module.js")));
  writeIfChanged(join(folder, "glue.d.ts"), wrapGlueTypes(generated("module.d.ts")));
  writeIfChanged(output, readFileSync(bound));
  writeIfChanged(stampPath, stamp(release));
}

/** Compiles one crate by itself, so that it gets none of the features that other crates turn on. */
async function compile({ crate, stackBytes, simd }) {
  const cargoHome = process.env.CARGO_HOME ?? join(homedir(), ".cargo");
  // Panic messages hold source paths. The last prefix that matches wins.
  const remapped = [
    [root, "."],
    [cargoHome, "cargo"],
    ...(await registryFolders(cargoHome)).map((folder) => [folder, "crates"]),
  ].map(([from, to]) => `--remap-path-prefix=${from}=${to}`);
  const flags = [...remapped, ...(simd ? ["-Ctarget-feature=+simd128"] : [])];
  // Shared dependencies would otherwise be recompiled whenever the flags changed.
  const targetFolder = join(root, simd ? "target/simd" : "target");
  await run(
    "cargo",
    [
      ...["rustc", "-p", crate, "--lib", "--crate-type", "cdylib", "--profile", "wasm"],
      ...["--target", wasmTarget, "--target-dir", targetFolder],
      // xtask finds what only panics use by the relocations.
      ...["--", "-Clink-arg=--emit-relocs"],
      ...(stackBytes ? [`-Clink-arg=-zstack-size=${stackBytes}`] : []),
    ],
    { env: { CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") } },
  );
  return join(targetFolder, wasmTarget, "wasm", `${crate.replaceAll("-", "_")}.wasm`);
}

/** The folders that hold downloaded crates. Their names include the registry's host. */
async function registryFolders(cargoHome) {
  const sources = join(cargoHome, "registry/src");
  // `cargo tree` downloads and unpacks crates on a machine that has none yet.
  if (!existsSync(sources)) await run("cargo", ["tree", "-p", "xtask"], { capture: true });
  return readdirSync(sources).map((name) => join(sources, name));
}
