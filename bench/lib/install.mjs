// Installs each runtime in a folder of its own under BENCH_DIR, on first use.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { cache, root, writeIfChanged } from "../../scripts/lib/files.mjs";
import { run, step } from "../../scripts/lib/run.mjs";

export const benchDir = resolve(process.env.BENCH_DIR ?? join(cache, "bench"));
export const peers = JSON.parse(readFileSync(join(root, "bench/peers.json"), "utf8"));

/** Returns a folder that has the adapter, as adapters/<name>.mjs, and the packages that it imports. */
export async function installAdapter(name) {
  const folder = await install(name, name === "ripieno" ? { ripieno: `file:${root}` } : peers[name], [
    "--ignore-scripts",
  ]);
  for (const file of [`adapters/${name}.mjs`, "lib/wire.mjs"]) {
    writeIfChanged(join(folder, file), readFileSync(join(root, "bench", file)));
  }
  return folder;
}

/** Figures are taken on one version of Node, whichever runs the harness. */
export async function installNode() {
  return join(await install("node", { node: "24.24.0" }), "node_modules/node/bin/node");
}

async function install(name, dependencies, flags = []) {
  const folder = join(benchDir, "runtimes", name);
  const manifest = JSON.stringify({ private: true, type: "module", dependencies });
  const stamp = join(folder, "installed.json");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === manifest) return folder;
  step(`Installing ${name}`);
  rmSync(folder, { recursive: true, force: true });
  writeIfChanged(join(folder, "package.json"), manifest);
  const env = { RIPIENO_SKIP_PREPARE: "1" };
  console.error(
    await run("npm", ["install", "--prefix", folder, "--loglevel=error", ...flags], { env, capture: true }),
  );
  writeIfChanged(stamp, manifest);
  return folder;
}
