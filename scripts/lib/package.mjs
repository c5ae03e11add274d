// Bundles js/ once for each kind of host. Every import in the result is relative (optional peers
// apart), so dist/web also loads from a plain script tag with no import map.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bundleOptions, entrySource, manifest, shellOptions } from "./bundle.mjs";
import { dist, replaceFolder, writeAll } from "./files.mjs";
import { mergeMainEntry } from "./merge-main.mjs";
import { Failure } from "./run.mjs";

const hosts = ["web", "node", "workerd"];

const entries = Object.keys(manifest.exports)
  .filter((key) => manifest.exports[key].node)
  .map((key) => ({ in: entrySource(`ripieno${key.slice(1)}`), out: key.slice(2) || "index" }))
  .filter((entry) => existsSync(entry.in));

export async function buildPackage() {
  const problems = new Map();
  await buildShell().catch(({ message }) => problems.set("shell", message));
  for (const host of hosts) {
    try {
      replaceFolder(join(dist, host), await bundle(host, entries));
    } catch (error) {
      if (!error.errors) throw error;
      await buildWorkingEntries(host, problems);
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
  const result = await build({
    ...shared,
    entryPoints,
    outdir: join(dist, host),
    splitting: true,
    metafile: true,
    external: [...shared.external, ...Object.keys(manifest.peerDependencies)],
    plugins: [sharedShell, ...shared.plugins],
  });
  return host === "node" ? mergeMainEntry(result) : result.outputFiles;
}

// The shell is larger than the rest of the package, so the hosts share these files of dist/vendor.
const vendored = {
  "just-bash": "just-bash",
  "just-bash/browser": "just-bash",
  "#shell-source": "shell-source",
};

const sharedShell = {
  name: "shared-shell",
  setup(bundler) {
    bundler.onResolve({ filter: /just-bash|#shell-source/ }, ({ path }) => {
      return vendored[path] && { path: `../vendor/${vendored[path]}.js`, external: true };
    });
  },
};

async function buildShell() {
  const { outputFiles } = await build({
    ...shellOptions(),
    entryPoints: { "just-bash": "just-bash/browser", "shell-source": "#shell-source" },
    outdir: join(dist, "vendor"),
  });
  writeAll(outputFiles);
}
