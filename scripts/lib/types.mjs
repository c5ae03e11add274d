// Emits the package's declaration files.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { manifest } from "./bundle.mjs";
import { cache, dist, replaceFolder, root } from "./files.mjs";
import { runTool } from "./run.mjs";
import { glueFolder } from "./wasm.mjs";

const output = join(dist, "types");
const emitted = join(cache, "types");

export async function buildTypes() {
  rmSync(emitted, { recursive: true, force: true });
  await runTool("typescript/bin/tsc", ["-p", "tsconfig.build.json"]);
  publish();
}

/** Ships what the entry points' declarations lead to, and no more. */
function publish() {
  const files = new Map();
  const add = ({ path, source = join(emitted, relative(output, path)) }) => {
    if (files.has(path) || !existsSync(source)) return;
    files.set(path, "");
    const text = readFileSync(source, "utf8").replace(
      /(from |import\(|import )"([^"]+)"/g,
      (_, keyword, specifier) => `${keyword}"${follow(specifier, path)}"`,
    );
    // A user's `lib` setting may predate `await using`.
    const library = /Disposable|Symbol\.(asyncD|d)ispose/.test(text)
      ? '/// <reference lib="esnext.disposable" />\n'
      : "";
    files.set(path, library + text);
  };
  // Returns the specifier in the relative `.js` form that every module resolution mode accepts.
  const follow = (specifier, importer) => {
    const target = locate(specifier, importer);
    if (!target) return specifier;
    add(target);
    const path = relative(dirname(importer), target.path)
      .replaceAll("\\", "/")
      .replace(/\.d\.ts$/, ".js");
    return path.startsWith(".") ? path : `./${path}`;
  };
  for (const { types } of Object.values(manifest.exports)) if (types) add({ path: join(root, types) });
  replaceFolder(
    output,
    [...files].map(([path, contents]) => ({ path, contents })),
  );
}

/** Where an import's declarations go in the package, and their `source` if tsc did not emit them. */
function locate(specifier, importer) {
  if (specifier.startsWith("."))
    return { path: join(dirname(importer), specifier.replace(/\.(tsx?|js)$/, ".d.ts")) };
  if (specifier === "#file-store") return { path: join(output, "js/stores/file.d.ts") };
  if (specifier.startsWith("#glue/")) {
    const name = specifier.slice("#glue/".length);
    return { path: join(output, "glue", name, "glue.d.ts"), source: join(glueFolder(name), "glue.d.ts") };
  }
}
