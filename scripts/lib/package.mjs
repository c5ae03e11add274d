// Bundles js/ once for each kind of host. Every import in the result is relative (optional peers
// apart), so dist/web also loads from a plain script tag with no import map.
import { join, relative } from "node:path";
import { build } from "esbuild";
import { bundleOptions, entrySource, manifest, shellOptions } from "./bundle.mjs";
import { dist, replaceFolder, root, writeAll } from "./files.mjs";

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
  const files = async (entries, plugins) => {
    const { outputFiles } = await build({
      ...shared,
      entryPoints: entries,
      outdir: join(dist, host),
      splitting: true,
      external: [...shared.external, ...Object.keys(manifest.peerDependencies)],
      plugins: [sharedShell, ...plugins, ...shared.plugins],
    });
    return outputFiles;
  };
  if (host !== "node") return files(entryPoints, []);
  // Node loads a package unbundled, and pays at each start for every file.
  const [main, ...others] = entryPoints;
  return [...(await files([main], [])), ...(await files(others, [fromMainEntry]))];
}

/** Has other entries share the main one's classes and wasm module. They copy only its plain helpers. */
const fromMainEntry = {
  name: "from-main-entry",
  setup(bundler) {
    const exported = {
      error: "RipienoError",
      replay: "replay",
      session: "createSession",
      tool: "tool, toolContent",
    };
    const sources = new Map(
      Object.entries(exported).map(([file, names]) => [join(root, `js/${file}.ts`), names]),
    );
    bundler.onResolve({ filter: /\.ts$/, namespace: "file" }, ({ path, resolveDir }) => {
      const source = join(resolveDir, path);
      return sources.has(source) ? { path: relative(root, source), namespace: "main" } : undefined;
    });
    bundler.onResolve({ filter: /^\.\/index\.js$/, namespace: "main" }, () => ({
      external: true,
      sideEffects: false,
    }));
    bundler.onLoad({ filter: /./, namespace: "main" }, ({ path }) => ({
      contents: `export * from ${JSON.stringify(`./${path}`)};
        export { ${sources.get(join(root, path))} } from "./index.js";`,
      resolveDir: root,
    }));
  },
};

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
