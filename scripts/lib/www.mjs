// Bundles the viewer element (dist/viewer.js) and the static site (site/).
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build, transform } from "esbuild";
import { bundleOptions } from "./bundle.mjs";
import { dist, filesUnder, replaceFolder, root, writeAll } from "./files.mjs";

const www = join(root, "www");
const site = join(root, "site");
const modules = join(root, "node_modules");
const font = join(modules, "@fontsource-variable/instrument-sans");

// Styles go into a shadow root, so they are imported as text.
const styles = {
  name: "styles",
  setup(build) {
    build.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path, "utf8"), { loader: "css", minify: true });
      return { contents: code, loader: "text" };
    });
  },
};

// An exported page is opened from file://, where nothing can be fetched.
const inlineCore = {
  name: "inline-core",
  setup(build) {
    build.onResolve({ filter: /^#wasm\/core$/ }, () => ({ path: "core", namespace: "inline" }));
    build.onLoad({ filter: /./, namespace: "inline" }, () => ({
      contents: 'import bytes from "./core.wasm"; export const load = () => WebAssembly.compile(bytes);',
      resolveDir: join(dist, "wasm"),
    }));
  },
};

async function bundle(options, ...plugins) {
  // The site's scripts and the viewer both sit beside a wasm/ folder.
  const shared = bundleOptions({ host: "web", wasmFolder: "./wasm" });
  const { outputFiles } = await build({
    ...shared,
    plugins: [...plugins, styles, ...shared.plugins],
    loader: { ".txt": "text", ".md": "text", ".toml": "text", ".wasm": "binary" },
    minify: true,
    ...options,
  });
  return outputFiles;
}

export async function buildWww() {
  const [viewer] = await bundle({ entryPoints: { viewer: "www/element.tsx" }, outdir: dist });
  writeAll([viewer]);
  const [standalone] = await bundle({ entryPoints: ["www/standalone.tsx"], format: "iife" }, inlineCore);
  const file = (name, contents) => ({ path: join(site, name), contents });
  replaceFolder(site, [
    ...(await bundle({ entryPoints: ["www/main.tsx"], outdir: site, splitting: true })),
    ...copies(join(dist, "wasm"), join(site, "wasm")),
    ...copies(join(www, "public"), site),
    file("index.html", readFileSync(join(www, "index.html"))),
    file("viewer.js", viewer.contents),
    // In base64, as the export puts it in a data: URL.
    file("standalone.txt", Buffer.from(standalone.contents).toString("base64")),
    file("wasm/wllama.wasm", readFileSync(join(modules, "@wllama/wllama/esm/wasm/wllama.wasm"))),
    file("instrument-sans.woff2", readFileSync(join(font, "files/instrument-sans-latin-wght-normal.woff2"))),
    file("instrument-sans.license.txt", readFileSync(join(font, "LICENSE"))),
  ]);
}

function copies(from, to) {
  return filesUnder(from).map((file) => ({
    path: join(to, relative(from, file)),
    contents: readFileSync(file),
  }));
}
