// Bundles js/ once for each kind of host. Every import in the result is relative (optional peers
// apart), so dist/web also loads from a plain script tag with no import map.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bundleOptions, entrySource, manifest } from "./bundle.mjs";
import { dist, replaceFolder, writeAll } from "./files.mjs";
import { Failure } from "./run.mjs";

const hosts = ["web", "node", "workerd"];

const entries = Object.keys(manifest.exports)
  .filter((key) => manifest.exports[key].node)
  .map((key) => ({ in: entrySource(`ripieno${key.slice(1)}`), out: key.slice(2) || "index" }))
  .filter((entry) => existsSync(entry.in));

export async function buildPackage() {
  await buildShell();
  const problems = new Map();
  for (const host of hosts) {
    try {
      replaceFolder(join(dist, host), await bundle(host, entries));
    } catch (error) {
      if (!error.errors) throw error;
      await buildWorkingEntries(host, problems);
      if (problems.size === 0) throw error;
    }
  }
  if (problems.size > 0) {
    throw new Failure(
      [...problems].map(([name, text]) => `Entry "${name}" was not built. ${text}`).join("\n"),
    );
  }
}

/** A broken entry keeps its last build, and does not hold up the others. */
async function buildWorkingEntries(host, problems) {
  for (const entry of entries)
    await bundle(host, [entry]).catch(({ message }) => problems.set(entry.out, message));
  writeAll(
    await bundle(
      host,
      entries.filter(({ out }) => !problems.has(out)),
    ),
  );
}

async function bundle(host, entryPoints) {
  const shared = bundleOptions({ host, wasmFolder: "../wasm" });
  const { outputFiles } = await build({
    ...shared,
    entryPoints,
    outdir: join(dist, host),
    splitting: true,
    external: [...shared.external, ...Object.keys(manifest.peerDependencies)],
    plugins: [sharedShell, ...shared.plugins],
  });
  return outputFiles;
}

// just-bash is larger than the rest of the package, so all hosts share one copy.
const sharedShell = {
  name: "shared-shell",
  setup(build) {
    build.onResolve({ filter: /^just-bash(\/browser)?$/ }, () => ({
      path: "../vendor/just-bash.js",
      external: true,
    }));
  },
};

async function buildShell() {
  const { outputFiles } = await build({
    ...bundleOptions({ host: "web" }),
    entryPoints: { "just-bash": "just-bash/browser" },
    outdir: join(dist, "vendor"),
    minify: true,
  });
  writeAll(outputFiles);
}
