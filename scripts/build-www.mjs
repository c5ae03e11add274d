// Bundles the viewer element (dist/viewer.js) and the static site (site/). Run through build.mjs.
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build } from "esbuild";
import { bundleOptions } from "./lib/bundle.mjs";
import { dist, filesUnder, replaceFolder, root, writeAll } from "./lib/files.mjs";

const www = join(root, "www");
const site = join(root, "site");

// The site's scripts and the viewer both sit beside a wasm/ folder.
const options = {
  ...bundleOptions({ host: "web", wasmFolder: "./wasm" }),
  loader: { ".css": "text", ".txt": "text", ".md": "text", ".toml": "text" },
  minify: true,
};

export async function buildWww() {
  if (existsSync(join(www, "element.tsx"))) await buildViewer();
  if (existsSync(join(www, "main.tsx"))) await buildSite();
}

async function buildViewer() {
  const { outputFiles } = await build({
    ...options,
    entryPoints: { viewer: "www/element.tsx" },
    outdir: dist,
  });
  writeAll(outputFiles);
}

async function buildSite() {
  const { outputFiles } = await build({
    ...options,
    entryPoints: ["www/main.tsx"],
    outdir: site,
    splitting: true,
  });
  replaceFolder(site, [
    ...outputFiles,
    ...copies(join(dist, "wasm"), join(site, "wasm")),
    ...copies(join(www, "public"), site),
    { path: join(site, "index.html"), contents: readFileSync(join(www, "index.html")) },
  ]);
}

function copies(from, to) {
  return filesUnder(from).map((file) => ({
    path: join(to, relative(from, file)),
    contents: readFileSync(file),
  }));
}
