// Bundles js/ once for each kind of host. Every import in the result is relative (optional peers
// apart), so dist/web also loads from a plain script tag with no import map.
import { join } from "node:path";
import { build } from "esbuild";
import { bundleOptions, entrySource, manifest, shellOptions } from "./bundle.mjs";
import { dist, replaceFolder, writeAll } from "./files.mjs";
import { mergeMainEntry } from "./merge-main.mjs";

const hosts = ["web", "node", "workerd"];

const entryPoints = Object.keys(manifest.exports)
  .filter((key) => manifest.exports[key].node)
  .map((key) => ({ in: entrySource(`ripieno${key.slice(1)}`), out: key.slice(2) || "index" }));

export async function buildPackage() {
  await buildShell();
  for (const host of hosts) replaceFolder(join(dist, host), await bundle(host));
}

async function bundle(host) {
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
